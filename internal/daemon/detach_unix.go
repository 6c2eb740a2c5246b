//go:build unix

package daemon

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// startDetached starts a command in a session of its own, so that no Ctrl-C or hang-up reaches it.
func startDetached(command func() *exec.Cmd) (*exec.Cmd, error) {
	// Descriptors that we inherited would pass on, and a shell that waits for such a pipe to close would hang.
	inherited, _ := os.ReadDir("/dev/fd")
	for _, entry := range inherited {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	cmd := command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}

// deniedByOS reports the denials that are not fs.ErrPermission. Sandboxes mount the home folder read-only.
func deniedByOS(err error) bool { return errors.Is(err, syscall.EROFS) }
