package proc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// inherit hands the pipes to the command, and gives it a process group of its
// own, which a console's Ctrl-C does not reach.
func inherit(cmd *exec.Cmd, in, out *os.File) (string, error) {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, h := range handles {
		if err := syscall.SetHandleInformation(h, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return "", err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CreationFlags:              syscall.CREATE_NEW_PROCESS_GROUP,
		AdditionalInheritedHandles: handles,
	}
	return fmt.Sprintf("%d,%d", handles[0], handles[1]), nil
}

func adopt(handle uintptr) *os.File { return os.NewFile(handle, "pipe") }

// kill ends a worker, which may be gone already.
func kill(p *os.Process) { _ = p.Kill() }

func self() (string, error) { return os.Executable() }
