package modelenv

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
)

var taskFlag = regexp.MustCompile(`\s+(--[a-z][a-z-]*)(=|\s+|$)`)

// Task is a model and its inputs.
type Task struct {
	Model string
	feed.Options
}

// with adds the options shape and inputs.
func (t Task) with(shape, inputs string) Task {
	if shape != "" {
		t.Shapes = append(t.Shapes, strings.Split(shape, ";")...)
	}
	t.Inputs = cmp.Or(t.Inputs, inputs)
	return t
}

// identity differs once one of the task's files has been replaced.
func (t Task) identity() string {
	text := fmt.Sprintf("%#v", t)
	for _, path := range []string{t.Model, t.Inputs} {
		if info, err := os.Stat(path); err == nil {
			whole, _ := filepath.Abs(path) // without it the size and time still tell
			text += fmt.Sprintf(" %q %d %d", whole, info.Size(), info.ModTime().UnixNano())
		}
	}
	return text
}

// ParseTask reads a model as `burnish optimize` takes it:
//
//	det.onnx --shape x=1x3x640x640 --inputs frames.npz
//
// A value runs up to the next flag, so names may hold spaces and need no quotes.
func ParseTask(task string) (t Task, err error) {
	flags := taskFlag.FindAllStringSubmatchIndex(task, -1)
	if _, missing := os.Stat(task); missing == nil || flags == nil {
		return Task{Model: task}, nil
	}
	for i, at := range flags {
		end := len(task)
		if i+1 < len(flags) {
			end = flags[i+1][0]
		}
		switch flag, value := task[at[2]:at[3]], unquote(task[at[1]:end]); {
		case flag != "--shape" && flag != "--inputs":
			return t, fault.Inputf("the task %q has the flag %s; a model takes only --shape and --inputs", task, flag)
		case value == "" || strings.HasPrefix(value, "--"):
			return t, fault.Inputf("the task %q has no value after %s; write --shape NAME=1x3x224x224 or --inputs FILE.npz", task, flag)
		case flag == "--shape":
			t.Shapes = append(t.Shapes, value)
		default:
			t.Inputs = value
		}
	}
	t.Model = unquote(task[:flags[0][0]])
	return t, nil
}

// unquote drops the quotes of a value that was copied from a command line.
func unquote(s string) string {
	if s = strings.TrimSpace(s); len(s) > 1 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		return s[1 : len(s)-1]
	}
	return s
}
