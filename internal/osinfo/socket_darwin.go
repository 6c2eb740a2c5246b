package osinfo

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

type socket pcb

func (s socket) isOurs() (same, known bool) { return int(s.uid) == os.Geteuid(), true }

func (s socket) holder() int { return s.pid }

func findSocket(local, remote netip.AddrPort) (socket, bool) {
	for _, p := range tcpTable() {
		if p.local == local && p.remote == remote && !p.listening {
			return socket(p), true
		}
	}
	return socket{}, false
}

func listeners() []socket {
	var found []socket
	for _, p := range tcpTable() {
		if p.listening {
			found = append(found, socket(p))
		}
	}
	return found
}

func tcpTable() []pcb {
	// The table can outgrow its buffer between the two calls that SysctlRaw makes.
	for range 3 {
		if data, err := unix.SysctlRaw("net.inet.tcp.pcblist_n"); err == nil {
			return parsePCBList(data)
		}
	}
	return nil
}
