package cc

import (
	"errors"
	"os"
	"os/exec"
)

// replaceProcess runs the command as a child, since Windows cannot replace a process.
func replaceProcess(command []string) (status int, err error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func die(os.Signal) { os.Exit(1) }
