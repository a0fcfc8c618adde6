// Package guard decides which options, tasks, files and compiler flags someone on another
// machine may name: a server's remote client, or a cluster's task. It starts nothing.
package guard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
)

// plainFlags matches the compiler flags that name no file and put no code in a
// program. A macro's value can only be a number, since Runtime runs the result.
const plainFlags = `^(-O[0-3sz]?|-g0?|-w|-W[a-z0-9+-]+|-std=[a-z0-9+]+|-[DU]\w+|-D\w+=-?[0-9]+|-m(32|64|thumb)|-m(arch|cpu|tune)=[a-z0-9][a-z0-9+_.-]*|` +
	`-f(no-)?(PIC|pic|PIE|pie|builtin|common|exceptions|rtti|fast-math|wrapv|strict-aliasing|inline|inline-functions|unroll-loops|vectorize|slp-vectorize|` +
	`omit-frame-pointer|function-sections|data-sections|signed-char|unsigned-char|stack-protector|unwind-tables|asynchronous-unwind-tables)|-ffreestanding)$`

// mostInputElements bounds the option shape, by which memory is set aside.
const mostInputElements = 1 << 24

// ZooPrefix begins the name of a built-in model.
const ZooPrefix = "zoo:"

// Family says what an environment's options and tasks mean.
type Family int

// Of a Foreign environment nothing is known. One that is Closed reads no file and starts no program.
const (
	Foreign Family = iota
	Closed
	LLVM
	ONNX
)

// Denial is the error for what may not be named. It matches fault.ErrInput.
type Denial struct {
	// What follows "may not", as in "set the option clang".
	What string
	// File is set if that was a path.
	File bool
}

func (d *Denial) Error() string { return "another machine may not " + d.What }

// Is implements errors.Is.
func (d *Denial) Is(target error) bool { return target == fault.ErrInput }

// ErrQuoting is matched by the error for the option flags, when it cannot be split into words.
var ErrQuoting = errors.New("option flags")

// ErrUnknownTask is matched by the error for a name that is no program's or dataset's.
var ErrUnknownTask = errors.New("there is no such task")

type unknownTask struct{ error }

func (u unknownTask) Unwrap() []error { return []error{u.error, ErrUnknownTask} }

// Guard refuses all that it does not know to be harmless. The zero Guard, for someone on this machine, refuses nothing.
type Guard struct {
	remote bool
	// dirs holds each allowed folder as it was named, and with its links resolved.
	dirs      []string
	uploads   bool
	allow     func(environment, option, value string) bool
	plainFlag *regexp.Regexp
}

// Exceptions are what the machine's operator permits besides.
type Exceptions struct {
	// Dirs are folders whose files may be named.
	Dirs []string
	// Uploads permits the programs that corpus.Keep has stored.
	Uploads bool
	// Option, if set, may permit any option. A reset's task is the option "task".
	Option func(environment, option, value string) bool
}

// New returns the Guard for someone on another machine.
func New(e Exceptions) (*Guard, error) {
	g := &Guard{remote: true, uploads: e.Uploads, allow: e.Option, plainFlag: regexp.MustCompile(plainFlags)}
	for _, name := range e.Dirs {
		if info, err := os.Stat(name); err != nil {
			return nil, fault.Inputf("the folder to allow, %q: %w", name, atomicfile.Cause(err))
		} else if !info.IsDir() {
			return nil, fault.Inputf("%s is not a folder; allow the folder that holds it", name)
		}
		dir, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return nil, err
		}
		g.dirs = append(g.dirs, dir, resolved)
	}
	return g, nil
}

func denied(format string, args ...any) error {
	return &Denial{What: fmt.Sprintf(format, args...)}
}

// Remote reports whether the Guard refuses anything.
func (g *Guard) Remote() bool { return g.remote }

func (g *Guard) allowed(environment, option, value string) bool {
	return !g.remote || g.allow != nil && g.allow(environment, option, value)
}

// Options returns the options to make an environment with.
func (g *Guard) Options(entry env.Entry, family Family, given env.Options) (env.Options, error) {
	checked := maps.Clone(given)
	for _, option := range entry.Options { // Make refuses any others
		value, set := given[option.Name]
		if !set || value == option.Default || g.allowed(entry.Name, option.Name, value) {
			continue
		}
		var err error
		if option.Name == "task" {
			checked[option.Name], err = g.Task(entry.Name, family, value)
		} else {
			err = g.option(family, option.Name, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return checked, nil
}

func (g *Guard) option(family Family, name, value string) error {
	harmless := []string{
		"observation", "reward", "max-steps", "runs", "warmups", "cache", "only-gains", "relabel",
		"alpha", "beta", "illegal-reward", "locations", "portable", "everywhere", "generated",
	}
	switch {
	case family == Closed, family != Foreign && slices.Contains(harmless, name):
		return nil
	case family == LLVM && name == "flags":
		words, err := shellquote.Split(value)
		if err != nil {
			return fault.Inputf("%w=%q: %w", ErrQuoting, value, err)
		}
		return g.Flags(words)
	case family == LLVM && name == "pass-limit":
		if limit, _ := time.ParseDuration(value); limit > irenv.DefaultLimit {
			return denied("give a pass more than %v", irenv.DefaultLimit)
		}
		return nil
	case family == ONNX && name == "threads":
		if threads, _ := strconv.Atoi(value); threads > runtime.NumCPU() {
			return denied("use more than the machine's %d threads", runtime.NumCPU())
		}
		return nil
	case family == ONNX && name == "inputs":
		return g.File(value)
	case family == ONNX && name == "shape":
		return checkShapes(value)
	}
	return denied("set the option %s", name)
}

func checkShapes(shapes string) error {
	for shape := range strings.SplitSeq(shapes, ";") {
		elements := 1.0
		for digits := range strings.FieldsFuncSeq(shape[strings.LastIndex(shape, "=")+1:], func(r rune) bool { return r < '0' || r > '9' }) {
			size, _ := strconv.ParseFloat(digits, 64) // too large a number is infinite
			elements *= max(size, 1)
		}
		if elements > mostInputElements {
			return denied("give an input more than %d elements", mostInputElements)
		}
	}
	return nil
}

// Task returns the task to reset an environment to.
func (g *Guard) Task(environment string, family Family, task string) (string, error) {
	switch {
	case task == "" || family == Closed || g.allowed(environment, "task", task):
		return task, nil
	case family == LLVM:
		return g.Program(task)
	case family == ONNX:
		return task, g.model(task)
	}
	return "", denied("choose a task of %s", environment)
}

// model checks a task's file, and its flags as it does the options that they stand for.
func (g *Guard) model(name string) error {
	if !g.remote {
		return nil
	}
	task, err := modelenv.ParseTask(name)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(task.Model, ZooPrefix) {
		err = g.File(task.Model)
	}
	if task.Inputs != "" {
		err = cmp.Or(err, g.File(task.Inputs))
	}
	return cmp.Or(err, checkShapes(strings.Join(task.Shapes, ";")))
}

// Program returns a name for a program or a dataset that can mean only what was checked.
func (g *Guard) Program(name string) (string, error) {
	if !g.remote || name == "" {
		return name, nil
	}
	r, err := corpus.ReachOf(name)
	if err != nil {
		return "", unknownTask{err}
	}
	if r.Path != "" && (!g.uploads || !corpus.IsKept(r.Path)) {
		err = g.File(r.Path)
	}
	// A task that was given flags names this process's own folder, and a replay sends it back.
	if here, _ := os.Getwd(); r.Dir != "" && r.Dir != here {
		err = cmp.Or(err, g.File(r.Dir))
	}
	return r.Name, cmp.Or(err, g.Flags(r.Flags))
}

// Flags refuses all compiler flags but plain ones, and -I with an allowed folder.
func (g *Guard) Flags(flags []string) error {
	for _, flag := range flags {
		if !g.remote || g.plainFlag.MatchString(flag) {
			continue
		}
		if dir, include := strings.CutPrefix(flag, "-I"); !include || g.File(dir) != nil {
			return denied("pass the compiler flag %q", flag)
		}
	}
	return nil
}

// File refuses a path outside the allowed folders, in the same way whether or not it exists.
func (g *Guard) File(path string) error {
	if !g.remote {
		return nil
	}
	if filepath.IsAbs(path) && !slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") && g.holds(path) {
		// What does not exist is judged by the nearest folder above it that does.
		for above := filepath.Clean(path); g.holds(above); above = filepath.Dir(above) {
			if _, err := os.Lstat(above); err != nil && above != filepath.Dir(above) {
				continue
			}
			if resolved, err := filepath.EvalSymlinks(above); err == nil && g.holds(resolved) {
				return nil
			}
			break
		}
	}
	return &Denial{What: fmt.Sprintf("name the file %q", path), File: true}
}

func (g *Guard) holds(path string) bool {
	return slices.ContainsFunc(g.dirs, func(dir string) bool {
		below, err := filepath.Rel(dir, path)
		return err == nil && filepath.IsLocal(below)
	})
}
