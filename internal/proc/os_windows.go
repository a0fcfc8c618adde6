package proc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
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

func adopt(handle uintptr) *os.File {
	_ = syscall.SetHandleInformation(syscall.Handle(handle), syscall.HANDLE_FLAG_INHERIT, 0)
	return os.NewFile(handle, "pipe")
}

// family is a worker and whatever it starts. They are in a job, which ends them when its handle
// closes, and so also when this process is killed. Where no job can be had, only the worker is known.
type family struct {
	head *os.Process
	job  windows.Handle
}

func familyOf(p *os.Process) family {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return family{head: p}
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = p.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return family{p, job}
}

// kill ends them all. They may be gone already.
func (f *family) kill() {
	_ = windows.TerminateJobObject(f.job, 1)
	_ = f.head.Kill()
}

func (f *family) release() {
	if f.job != 0 {
		_ = windows.CloseHandle(f.job)
		f.job = 0
	}
}

func self() (string, error) { return os.Executable() }
