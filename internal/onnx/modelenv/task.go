package modelenv

import (
	"os"
	"regexp"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
)

var taskFlag = regexp.MustCompile(`\s+(--[a-z][a-z-]*)(=|\s+|$)`)

// parseTask reads a task, which is a model as `burnish optimize` takes it:
//
//	det.onnx --shape x=1x3x640x640 --inputs frames.npz
//
// A value runs up to the next flag, so names may hold spaces and need no quotes.
func parseTask(task string) (model string, inputs feed.Options, err error) {
	flags := taskFlag.FindAllStringSubmatchIndex(task, -1)
	if _, missing := os.Stat(task); missing == nil || flags == nil {
		return task, inputs, nil
	}
	for i, at := range flags {
		end := len(task)
		if i+1 < len(flags) {
			end = flags[i+1][0]
		}
		switch flag, value := task[at[2]:at[3]], unquote(task[at[1]:end]); {
		case flag != "--shape" && flag != "--inputs":
			return "", inputs, fault.Inputf("the task %q has the flag %s; a model takes only --shape and --inputs", task, flag)
		case value == "" || strings.HasPrefix(value, "--"):
			return "", inputs, fault.Inputf("the task %q has no value after %s; write --shape NAME=1x3x224x224 or --inputs FILE.npz", task, flag)
		case flag == "--shape":
			inputs.Shapes = append(inputs.Shapes, value)
		default:
			inputs.Inputs = value
		}
	}
	return unquote(task[:flags[0][0]]), inputs, nil
}

// unquote drops the quotes of a value that was copied from a command line.
func unquote(s string) string {
	if s = strings.TrimSpace(s); len(s) > 1 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		return s[1 : len(s)-1]
	}
	return s
}
