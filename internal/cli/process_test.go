package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func kill(signal, pid string) error {
	return exec.Command("sh", "-c", `kill -s "$0" "$1"`, signal, pid).Run()
}

// lastStarted returns the id of the command that was last put in the background, or "".
func lastStarted(ts *testscript.TestScript) string {
	commands := ts.BackgroundCmds()
	if len(commands) == 0 {
		return ""
	}
	return strconv.Itoa(commands[len(commands)-1].Process.Pid)
}

// signal NAME sends a signal to the command in the background.
func sendSignal(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(kill(args[0], lastStarted(ts)))
}

// workers some|none waits until the script has workers, or has none, and
// workers SIGNAL signals them. It knows them by their BURNISH_HOME, in Linux's /proc.
func workers(ts *testscript.TestScript, _ bool, args []string) {
	find := func() (pids []string) {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range paths {
			env, _ := os.ReadFile(path)
			pid := filepath.Base(filepath.Dir(path))
			if pid != lastStarted(ts) && slices.Contains(strings.Split(string(env), "\x00"), "BURNISH_HOME="+ts.Getenv("BURNISH_HOME")) {
				pids = append(pids, pid)
			}
		}
		return pids
	}
	if args[0] == "some" || args[0] == "none" {
		eventually(ts, "workers: "+args[0], func() bool { return (len(find()) > 0) == (args[0] == "some") })
		return
	}
	for _, pid := range find() {
		_ = kill(args[0], pid) // it may have just ended
	}
}
