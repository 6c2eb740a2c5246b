//go:build !windows

package isuzuhttp

import (
	"os"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

func openShared(name string) (*os.File, error) { return os.Open(name) }
