// Package manual lets a person step through an environment with typed commands.
// It reads no terminal: it is handed lines, and writes lines.
package manual

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// actionStream keeps the random actions apart from what an environment draws from the same seed.
const actionStream = 0x6d616e75

// Shell is a session in one environment. After a command fails or is interrupted, the
// episode is still whole, and its stack says what it is.
type Shell struct {
	episode
	setup  experiment.Setup
	tasks  []string
	out    io.Writer
	random *rand.Rand
	began  time.Time
	// written holds the files that this session made, which alone it may replace.
	written map[string]bool
	quit    bool
}

// Open starts an episode of the setup's first task. Only a limit that the setup gives cuts an episode short.
func Open(ctx context.Context, setup experiment.Setup, seed uint64, out io.Writer) (*Shell, error) {
	if setup.EpisodeSteps == 0 {
		setup.EpisodeSteps = -1
	}
	o, err := setup.Open(ctx)
	if err != nil {
		return nil, err
	}
	s := &Shell{
		episode: episode{env: o.First}, setup: setup, tasks: o.Tasks, out: out,
		random: rand.New(rand.NewPCG(seed, actionStream)), written: map[string]bool{},
	}
	start := env.Start{Seed: seed}
	if len(o.Tasks) > 0 {
		start.Task = o.Tasks[0]
	}
	if err := s.restart(ctx, start); err != nil {
		_ = s.Close() // the first error is the one to tell
		return nil, err
	}
	return s, nil
}

// Close ends the environment.
func (s *Shell) Close() error { return s.env.Close() }

// Done reports whether the user has asked to leave.
func (s *Shell) Done() bool { return s.quit }

// Prompt names the task and the number of steps taken.
func (s *Shell) Prompt() string {
	name, _, _ := strings.Cut(s.now.Info.Task, "?")
	if name = name[strings.LastIndexAny(name, `/\`)+1:]; name == "" {
		name = s.setup.Env
	}
	return fmt.Sprintf("%.30s %d> ", words.Plain(name), len(s.stack))
}

// Outcome is the episode with which a session ends.
type Outcome struct {
	Command string  `json:"command"`
	Env     string  `json:"env"`
	Task    string  `json:"task,omitempty"`
	Seed    uint64  `json:"seed"`
	Return  float64 `json:"return"`
	Ended   bool    `json:"ended"`
	Steps   []Entry `json:"steps"`
}

// Outcome describes the episode so far.
func (s *Shell) Outcome() Outcome {
	return Outcome{"play", s.setup.Env, s.now.Info.Task, s.start.Seed, s.sum(), s.now.Done(), append([]Entry{}, s.stack...)}
}

// command is a row of the help. Its aliases include the names in CompilerGym's manual_env.
type command struct {
	name, aliases, arguments, help string
	// most is the number of arguments that it takes, or -1 for any.
	most int
	run  func(*Shell, context.Context, []string) error
	// offers lists what its arguments may be.
	offers func(*Shell) []string
}

func commands() []command {
	return []command{
		{"step", "action", "ACTION...", "take actions by name, prefix or index; the word step may be left out", -1, (*Shell).step, (*Shell).actionNames},
		{"random", "", "[N]", "take N random legal actions", 1, (*Shell).takeRandom, nil},
		{"undo", "back", "[N]", "take back the last N steps", 1, (*Shell).undo, nil},
		{"stack", "", "", "show the steps so far", 0, (*Shell).showStack, nil},
		{"actions", "list_actions", "[TEXT]", "list the legal actions, or those with this text", 1, (*Shell).listActions, nil},
		{"observe", "observation", "[NAME]", "show an observation", 1, (*Shell).observe, (*Shell).observationNames},
		{"observations", "list_observations", "", "list them", 0, (*Shell).listObservations, nil},
		{"reward", "", "[NAME]", "show the sum of a reward so far", 1, (*Shell).reward, (*Shell).rewardNames},
		{"rewards", "list_rewards", "", "list them", 0, (*Shell).listRewards, nil},
		{"try", "try_all_actions", "", "rank the legal actions by their reward, and take none", 0, (*Shell).tryAll, nil},
		{"greedy", "", "[N]", "take the best action, at most N times, while it gains", 1, (*Shell).greedy, nil},
		{"climb", "hill_climb", "[N]", "try N random actions, and keep those that gain", 1, (*Shell).climb, nil},
		{"simplify", "simplify_stack", "", "drop each step without which the return is no lower", 0, (*Shell).simplify, nil},
		{"reset", "set_benchmark", "[TASK]", "start again, or on another program, model or goal", 1, (*Shell).resetTask, (*Shell).taskNames},
		{"seed", "", "N", "start again from another seed", 1, (*Shell).reseed, nil},
		{"set", "", "OPTION=VALUE", "change an option, such as reward, and take the steps again", 1, (*Shell).set, (*Shell).settings},
		{"save", "", "FILE [OBSERVATION]", "write the steps, or an observation; for LLVM also a .csv row, .bc or .ll", 2, (*Shell).save, nil},
		{"help", "?", "", "show this", -1, (*Shell).help, nil},
		{"quit", "exit", "", "leave, as Ctrl-D does", 0, (*Shell).leave, nil},
	}
}

func commandNamed(word string) (command, bool) {
	for _, c := range commands() {
		if word = strings.ToLower(word); word == c.name || slices.Contains(strings.Fields(c.aliases), word) {
			return c, true
		}
	}
	return command{}, false
}

// Do runs one line, whose words are quoted as in a shell. Empty lines and comments do nothing.
func (s *Shell) Do(ctx context.Context, line string) error {
	if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
		return nil
	}
	words, err := shellquote.Split(line)
	if err != nil || len(words) == 0 {
		return fault.Inputf("the line has an open quote, or ends in a backslash")
	}
	c, found := commandNamed(words[0])
	switch args := words[1:]; {
	case !found:
		return s.step(ctx, words)
	case c.most >= 0 && len(args) > c.most, len(args) == 0 && c.arguments != "" && c.arguments[0] != '[', slices.Contains(args, ""):
		return fault.Inputf("the form is `%s`", strings.TrimSpace(c.name+" "+c.arguments))
	default:
		return c.run(s, ctx, args)
	}
}

// Complete returns where the last word of a line begins, and the words that it may become.
func (s *Shell) Complete(line string) (start int, matches []string) {
	start = strings.LastIndexByte(line, ' ') + 1
	offered, before := s.actionNames(), strings.Fields(line[:start])
	if len(before) == 0 {
		for _, c := range commands() {
			offered = append(offered, c.name)
		}
	} else if c, found := commandNamed(before[0]); found && c.offers == nil {
		return start, nil
	} else if found {
		offered = c.offers(s)
	}
	for _, name := range offered {
		dashed := strings.HasPrefix(line[start:], "-")
		if strings.HasPrefix(folded(name), folded(line[start:])) && (!dashed || strings.HasPrefix(name, "-")) && words.Plain(name) == name {
			if !dashed {
				name = strings.TrimLeft(name, "-")
			}
			matches = append(matches, name)
		}
	}
	slices.Sort(matches)
	return start, slices.Compact(matches)
}

func (s *Shell) actionNames() []string { return slices.Clone(s.env.Spec().Action.Labels) }

func (s *Shell) help(context.Context, []string) error {
	var rows [][]string
	for _, c := range commands() {
		rows = append(rows, []string{c.name + " " + c.arguments, c.help})
	}
	if s.table(rows); s.env.Spec().Action.Locations > 0 {
		s.printf("ACTION@3 takes an action at its fourth location.")
	}
	return nil
}

func (s *Shell) leave(context.Context, []string) error {
	s.quit = true
	return nil
}

// times reads a command's optional count.
func times(args []string, otherwise int) (int, error) {
	if len(args) == 0 {
		return otherwise, nil
	}
	n, err := strconv.Atoi(args[0])
	if err != nil || n < 1 {
		return 0, fault.Inputf("%q: give a whole number of at least 1", args[0])
	}
	return n, nil
}

// printf writes one line, in which nothing can command a terminal.
func (s *Shell) printf(format string, args ...any) {
	_, _ = fmt.Fprintln(s.out, words.Plain(fmt.Sprintf(format, args...)))
}

func (s *Shell) table(rows [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = io.WriteString(w, words.Plain(cell)+"\t")
		}
		_, _ = io.WriteString(w, "\n")
	}
	_ = w.Flush() // a Builder takes everything
	for line := range strings.Lines(text.String()) {
		s.printf("%s", strings.TrimRight(line, " \n"))
	}
}

// number has enough digits to show one instruction among thousands.
func number(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }
