//go:build !windows

package isuzuhttp

import "os"

func openShared(name string) (*os.File, error) { return os.Open(name) }
