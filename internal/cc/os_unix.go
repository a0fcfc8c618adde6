//go:build unix

package cc

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// replaceProcess returns only if the command cannot be run. Its streams, terminal,
// signals and exit status, and Make's job server, then need no help from burnish.
func replaceProcess(command []string) (status int, err error) {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return 0, err
	}
	return 0, syscall.Exec(path, command, os.Environ())
}

// die ends the process by a signal, as it would have ended the compiler.
func die(s os.Signal) {
	number := s.(syscall.Signal)
	if s != syscall.SIGQUIT { // for which Go would print its stacks
		signal.Reset(s)
		_ = syscall.Kill(os.Getpid(), number)
		time.Sleep(time.Second)
	}
	os.Exit(128 + int(number))
}
