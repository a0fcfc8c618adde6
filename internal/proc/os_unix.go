//go:build unix

package proc

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// inherit hands the pipes to the command, and gives it a process group of its
// own, which a terminal's Ctrl-C does not reach.
func inherit(cmd *exec.Cmd, in, out *os.File) (string, error) {
	cmd.ExtraFiles = []*os.File{in, out}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return "3,4", nil
}

func adopt(fd uintptr) *os.File {
	syscall.CloseOnExec(int(fd))
	return os.NewFile(fd, "pipe")
}

// family is a worker and whatever it starts.
type family struct{ head *os.Process }

func familyOf(p *os.Process) family { return family{p} }

// kill ends them all. They may be gone already.
func (f *family) kill() {
	_ = syscall.Kill(-f.head.Pid, syscall.SIGKILL)
	_ = f.head.Kill()
}

func (*family) release() {}

func self() (string, error) {
	// This link holds even after an upgrade has replaced the file.
	const link = "/proc/self/exe"
	if _, err := os.Stat(link); err == nil && runtime.GOOS == "linux" {
		return link, nil
	}
	return os.Executable()
}
