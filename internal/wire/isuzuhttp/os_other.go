//go:build !windows

package isuzuhttp

import (
	"errors"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

// silent reports whether nothing has arrived on a socket, not even its end. It does not wait.
func silent(socket uintptr) bool {
	_, _, err := syscall.Recvfrom(int(socket), make([]byte, 1), syscall.MSG_PEEK)
	return errors.Is(err, syscall.EAGAIN)
}
