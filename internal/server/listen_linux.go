package server

import "syscall"

// restrict sets the mode that a socket's file will have, so that no other user can connect before the chmod.
func restrict(_, _ string, c syscall.RawConn) error {
	return c.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
}
