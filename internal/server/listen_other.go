//go:build !linux

package server

import "syscall"

// restrict can do nothing here: until the chmod, the umask decides who may connect.
func restrict(string, string, syscall.RawConn) error { return nil }
