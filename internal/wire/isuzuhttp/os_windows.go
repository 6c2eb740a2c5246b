package isuzuhttp

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// silent reports whether nothing has arrived on a socket. It does not wait.
// A reset does not show here, but makes the next write fail with nothing sent.
func silent(socket uintptr) bool {
	const fionread = 0x4004667f
	var waiting, size uint32
	err := windows.WSAIoctl(windows.Handle(socket), fionread, nil, 0, (*byte)(unsafe.Pointer(&waiting)), uint32(unsafe.Sizeof(waiting)), &size, nil, 0)
	return err == nil && waiting == 0
}
