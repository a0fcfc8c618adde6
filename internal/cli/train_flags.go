package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
)

// envFlags are the flags with which train, eval and collect choose episodes.
type envFlags struct {
	experiment.Setup
	options, taskFiles []string
}

func (e *envFlags) group(withName bool) flagGroup {
	return flagGroup{"Flags for the environment", func(f *pflag.FlagSet) {
		if withName {
			f.StringVar(&e.Env, "env", "", "the environment's `NAME`, which burnish envs lists, gym:ID for one of Gymnasium's, or world:FILE for a world model")
		}
		f.StringArrayVar(&e.options, "option", nil, optionUsage)
		f.StringArrayVar(&e.Tasks, "task", nil, "play a `TASK`: a goal, a model, a program or a dataset of programs; repeatable")
		f.StringArrayVar(&e.taskFiles, "tasks", nil, "play the tasks in `FILE`, one on each line; repeatable")
		f.StringArrayVar(&e.Skip, "skip-task", nil, "leave out those that match a `PATTERN`, such as crc or 'test/*'; repeatable")
		f.Var((*stepLimit)(&e.EpisodeSteps), "episode-steps", "cut an episode short after `N` steps, or with 0 add no limit (default 45 for LLVM)")
	}}
}

func (e *envFlags) setup() (s experiment.Setup, err error) {
	s = e.Setup
	for _, path := range e.taskFiles {
		tasks, err := experiment.ReadTasks(path)
		if err != nil {
			return s, err
		}
		s.Tasks = append(s.Tasks, tasks...)
	}
	s.Entries = burnish.Envs()
	s.Options, err = parseEnvOptions(e.options)
	return s, err
}

// spared refuses an output that is one of the lists of tasks.
func (e *envFlags) spared(outputs ...string) error {
	for _, path := range outputs {
		if path != "" && len(e.taskFiles) > 0 {
			if err := atomicfile.Check(path, e.taskFiles...); err != nil {
				return err
			}
		}
	}
	return nil
}

// required is cobra's check of that name, as an input error that shows the command's form.
func required(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if f := cmd.Flag(name); !f.Changed || f.Value.String() == "" {
			flag := "--" + name
			if f.Shorthand != "" {
				flag = "-" + f.Shorthand
			}
			return fault.Inputf("%s is missing; the form is `%s`", flag, form(cmd))
		}
	}
	return nil
}

// stepLimit is a number of steps, and negative for no limit.
type stepLimit allowance

func (s *stepLimit) Set(text string) error {
	if (*allowance)(s).Set(text) != nil {
		return errors.New("give a number of steps, or 0 for no limit")
	}
	return nil
}

func (s *stepLimit) String() string { return (*allowance)(s).String() }
func (*stepLimit) Type() string     { return "int" }

type seed uint64

func (s *seed) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return errors.New("give a whole number of at least 0")
	}
	*s = seed(n)
	return nil
}

func (s *seed) String() string { return strconv.FormatUint(uint64(*s), 10) }
func (*seed) Type() string     { return "uint" }

type chance float64

func (c *chance) Set(text string) error {
	v, err := strconv.ParseFloat(text, 64)
	if inRange := v >= 0 && v <= 1; err != nil || !inRange {
		return errors.New("give a number from 0 to 1")
	}
	*c = chance(v)
	return nil
}

func (c *chance) String() string { return fmt.Sprint(float64(*c)) }
func (*chance) Type() string     { return "float" }
