package experiment

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
)

// mostListed bounds the programs that are listed for a round. From a larger dataset each episode draws one at random.
const mostListed = 2000

// chooseTasks replaces each dataset by its programs, and leaves out those to skip.
func (s Setup) chooseTasks(entry env.Entry) (tasks []string, err error) {
	if s.Locate != nil {
		return s.Tasks, nil
	}
	if len(s.Skip) > 0 && len(s.Tasks) == 0 {
		return nil, fault.Inputf("--skip-task has nothing to skip from; name the tasks with --task or --tasks")
	}
	for _, task := range s.Tasks {
		names := []string{task}
		if task == "" {
			return nil, fault.Inputf("a task's name is empty; name a program, model or goal")
		} else if hasOption(entry, "clang") { // its tasks are programs
			if names, err = programs(task, len(s.Skip) > 0); err != nil {
				return nil, err
			}
		}
		tasks = append(tasks, names...)
	}
	all := slices.Clone(tasks)
	for _, pattern := range s.Skip {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fault.Inputf("--skip-task %q: the pattern has an unclosed [ or {", pattern)
		}
		// A misspelt name would put a test program among the training ones.
		matches := matcher(pattern)
		if !slices.ContainsFunc(all, matches) {
			return nil, fault.Inputf("--skip-task %q matches no task; %sthe first is %s", pattern, fault.Suggestion(pattern, lastParts(all)), all[0])
		}
		if tasks = slices.DeleteFunc(tasks, matches); len(tasks) == 0 {
			return nil, fault.Inputf("--skip-task %q leaves no task", pattern)
		}
	}
	return tasks, nil
}

// matcher matches a pattern with a task's name, or its end from any slash on. A program's path matches its URI.
func matcher(pattern string) func(task string) bool {
	uri := pattern
	if p, err := corpus.Open(pattern); err == nil && pattern != "" {
		uri = p.Name
	}
	return func(task string) bool {
		for rest, more := task, true; more; _, rest, more = strings.Cut(rest, "/") {
			if rest == uri || rest == pattern || doublestar.MatchUnvalidated(pattern, rest) {
				return true
			}
		}
		return false
	}
}

func lastParts(tasks []string) (parts []string) {
	for _, task := range tasks {
		parts = append(parts, task[strings.LastIndexByte(task, '/')+1:])
	}
	return parts
}

// programs returns the names of a dataset's programs, or of the one that a task is.
func programs(task string, whole bool) (names []string, err error) {
	if !corpus.IsDataset(task) {
		_, err := corpus.Open(task)
		return []string{task}, err
	}
	d, err := corpus.OpenDataset(task)
	if err != nil {
		return nil, err
	}
	if d.Kind == corpus.Generated || d.Size > mostListed && !whole {
		return []string{task}, nil
	}
	for p, err := range d.Programs() {
		if err != nil {
			return nil, err
		}
		names = append(names, p.Name)
	}
	if len(names) == 0 {
		return nil, fault.Inputf("%s: holds no programs", task)
	}
	return names, nil
}

// ReadTasks reads a file with a task on each line. Empty lines and those that begin with # are passed over.
func ReadTasks(path string) (tasks []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fault.Inputf("%s: is not text in UTF-8; give a file with one task on each line", path)
	}
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			tasks = append(tasks, line)
		}
	}
	if len(tasks) == 0 {
		return nil, fault.Inputf("%s: names no task; write one on each line", path)
	}
	return tasks, nil
}
