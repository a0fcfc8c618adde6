package manual

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
)

// step takes no action unless it can read them all.
func (s *Shell) step(ctx context.Context, words []string) (err error) {
	actions := make([]env.Action, len(words))
	for i, word := range words {
		if actions[i], err = parseAction(&s.env.Spec().Action, word); err != nil {
			return err
		}
	}
	for _, a := range actions {
		if _, err := s.take(ctx, a); err != nil {
			return err
		}
		s.showTop()
	}
	return nil
}

func (s *Shell) takeRandom(ctx context.Context, args []string) error {
	n, err := times(args, 1)
	for i := 0; i < n && err == nil && (i == 0 || !s.now.Done()); i++ {
		if _, err = s.take(ctx, s.env.Spec().Action.Sample(s.random, s.now.Mask)); err == nil {
			s.showTop()
		}
	}
	return err
}

func (s *Shell) undo(ctx context.Context, args []string) error {
	n, err := times(args, 1)
	if err != nil {
		return err
	} else if len(s.stack) == 0 {
		return env.ErrNoUndo
	}
	err = s.explore(ctx, func(keep *[]env.Action) error {
		*keep = (*keep)[:max(len(*keep)-n, 0)]
		return nil
	})
	if err == nil {
		s.showPosition()
	}
	return err
}

// rewarded is false when the environment's reward is switched off. One that is no
// Session may only have left its reward unnamed.
func (s *Shell) rewarded() bool {
	spec := s.env.Spec()
	return spec.Reward.Name != "" || len(spec.Rewards) == 0
}

func (e Entry) remark() string {
	if e.Failure != "" {
		return "failed: " + e.Failure
	} else if e.NoEffect {
		return "no effect"
	}
	return ""
}

func (s *Shell) showTop() {
	top := s.stack[len(s.stack)-1]
	parts := []string{fmt.Sprintf("%3d  %s", len(s.stack), top.Name)}
	if s.rewarded() {
		parts = append(parts, "reward "+number(top.Reward), "return "+number(top.Return))
	}
	if remark := top.remark(); remark != "" {
		parts = append(parts, remark)
	}
	if s.now.Terminated {
		parts = append(parts, "the episode has ended")
	} else if s.now.Truncated {
		parts = append(parts, "the episode was cut short")
	}
	s.printf("%s", strings.Join(parts, "   "))
}

func (s *Shell) showPosition() {
	if s.rewarded() {
		s.printf("at step %d, return %s", len(s.stack), number(s.sum()))
	} else {
		s.printf("at step %d", len(s.stack))
	}
}

func (s *Shell) showStack(context.Context, []string) error {
	if len(s.stack) == 0 {
		s.printf("no steps yet")
		return nil
	}
	rows := [][]string{{"STEP", "ACTION", "REWARD", "RETURN"}}
	for i, e := range s.stack {
		rows = append(rows, []string{strconv.Itoa(i + 1), e.Name, number(e.Reward), number(e.Return), e.remark()})
	}
	for i, row := range rows {
		if !s.rewarded() {
			rows[i] = slices.Delete(row, 2, 4)
		}
	}
	s.table(rows)
	return nil
}

func (s *Shell) restart(ctx context.Context, start env.Start) error {
	if err := s.reset(ctx, start); err != nil {
		return err
	}
	s.began = time.Now()
	spec, on := s.env.Spec(), ""
	if task := s.now.Info.Task; task != "" && task != s.setup.Env {
		on = " on " + task
	}
	reward := cmp.Or(spec.Reward.Name, "the environment's own")
	if !s.rewarded() {
		reward = "none"
	}
	s.printf("%s%s; actions: %s; reward: %s", s.setup.Env, on, &spec.Action, reward)
	return nil
}

// resetTask also takes the last part of a name that it offers.
func (s *Shell) resetTask(ctx context.Context, args []string) error {
	start := s.start
	if len(args) > 0 {
		start.Task = args[0]
		if _, err := corpus.Open(args[0]); err != nil {
			names := s.knownTasks()
			if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, "/"+args[0]) }); i >= 0 {
				start.Task = names[i]
			}
		}
	}
	return s.restart(ctx, start)
}

// knownTasks are those of the setup, and for LLVM the built-in programs.
func (s *Shell) knownTasks() []string {
	names := slices.Clone(s.tasks)
	if _, err := irenv.StateOf(s.env); err != nil {
		return names
	}
	if builtin, err := corpus.OpenDataset(corpus.Builtin); err == nil {
		for p, err := range builtin.Programs() {
			if err == nil {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

func (s *Shell) taskNames() []string {
	names := s.knownTasks()
	for i, name := range names {
		if _, short, isURI := strings.Cut(name, "://"); isURI {
			names[i] = short[strings.LastIndexByte(short, '/')+1:]
		}
	}
	return names
}

func (s *Shell) reseed(ctx context.Context, args []string) error {
	seed, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return fault.Inputf("%q: a seed is a whole number of at least 0", args[0])
	}
	return s.restart(ctx, env.Start{Seed: seed, Task: s.start.Task})
}

// set keeps the old environment until the new one has taken the same steps.
func (s *Shell) set(ctx context.Context, args []string) error {
	name, value, ok := strings.Cut(args[0], "=")
	if !ok {
		return fault.Inputf("the form is `set OPTION=VALUE`")
	}
	setup := s.setup
	setup.Options = env.Options{}
	maps.Copy(setup.Options, s.setup.Options)
	setup.Options[name] = value
	o, err := setup.Open(ctx)
	if err != nil {
		return err
	}
	next := episode{env: o.First}
	if err = next.reset(ctx, s.start); err == nil {
		if err = next.goTo(ctx, s.actions()); err != nil && ctx.Err() == nil {
			err = fmt.Errorf("with %s the steps so far cannot be taken again, so reset first: %w", args[0], err)
		}
	}
	if err != nil {
		return errors.Join(err, o.First.Close())
	}
	err = s.env.Close()
	s.episode, s.setup = next, setup
	s.showPosition()
	return err
}

func (s *Shell) settings() (names []string) {
	for _, name := range s.rewardNames() {
		names = append(names, "reward="+name)
	}
	for _, name := range s.observationNames() {
		names = append(names, "observation="+name)
	}
	for _, entry := range s.setup.Entries {
		for _, o := range entry.Options {
			if entry.Name == s.setup.Env && o.Name != "reward" && o.Name != "observation" {
				names = append(names, o.Name+"=")
			}
		}
	}
	return names
}
