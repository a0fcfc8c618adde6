package leaderboard

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/target"
)

// DefaultEnv has the reward of CompilerGym's leaderboard.
const DefaultEnv = "llvm-ic-v0"

// Heading says what made a result.
type Heading struct {
	Command string `json:"command"`
	Version string `json:"version"`
	report.Environment
	RewardName string `json:"reward_name,omitempty"`
	// LLVM is the major version, between which returns are not comparable.
	LLVM int `json:"llvm"`

	Interrupted bool     `json:"interrupted"`
	Notes       []string `json:"notes,omitempty"`
}

// board is an open LLVM environment.
type board struct {
	*experiment.Opened
	session env.Session
	major   int
	chooser *corpus.Chooser
}

// open changes the defaults of some options, if the environment has them.
func open(ctx context.Context, s experiment.Setup, defaults env.Options) (_ *board, err error) {
	s.Env = cmp.Or(s.Env, DefaultEnv)
	s.Entries = slices.Clone(s.Entries)
	for i, entry := range s.Entries {
		s.Entries[i].Options = slices.Clone(entry.Options)
		for j, o := range entry.Options {
			s.Entries[i].Options[j].Default = cmp.Or(defaults[o.Name], o.Default)
		}
	}
	o, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = o.First.Close() // no episode has begun
		}
	}()
	session, ok := o.First.(env.Session)
	if !ok || !slices.Equal(session.Spec().Action.Labels, passes.Names()) {
		return nil, fault.Inputf("%s does not have CompilerGym's actions, which a results file names; give an --env such as %s, or use `burnish eval`", s.Env, DefaultEnv)
	}
	clang, err := toolchain.Find(ctx, s.Options["clang"])
	if err != nil {
		return nil, err
	}
	flags, err := shellquote.Split(s.Options["flags"])
	return &board{o, session, clang.Major, corpus.NewChooser(flags)}, err
}

func (b *board) heading(command string) Heading {
	return Heading{Command: command, Version: version.String(), Environment: b.Environment, RewardName: b.session.Spec().Reward.Name, LLVM: b.major}
}

// programs lists the first few programs of the tasks, each once, or with a limit of zero all.
func (b *board) programs(limit int) (list []*corpus.Program, err error) {
	most, seen := cmp.Or(limit, math.MaxInt), map[string]bool{}
	add := func(name string) error {
		p, err := b.chooser.Choose(name, 0)
		if err == nil && !seen[p.Name] && len(list) < most {
			list, seen[p.Name] = append(list, p), true
		}
		return err
	}
	for _, task := range b.Tasks {
		if !corpus.IsDataset(task) {
			if err := add(task); err != nil {
				return nil, err
			}
			continue
		}
		d, err := corpus.OpenDataset(task)
		if err != nil {
			return nil, err
		}
		if d.Kind == corpus.Generated && limit == 0 {
			return nil, fault.Inputf("%s is a generator, which has no end; take its first programs with --limit N", task)
		}
		first, err := d.First(int64(most))
		for _, p := range first {
			err = cmp.Or(err, add(p.Name))
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// BaseName is a program's name without its folder or flags, and so the same on every machine.
func BaseName(benchmark string) string {
	name, query, _ := strings.Cut(benchmark, "?")
	if file, ok := strings.CutPrefix(query, "file="); ok { // one of a compile_commands.json
		name, _, _ = strings.Cut(file, "&")
	}
	return path.Base(name)
}

// RowOf describes the episode of an LLVM environment so far.
func RowOf(ctx context.Context, e env.Env, spent time.Duration) (Row, error) {
	claim, err := irenv.ClaimOf(ctx, e)
	if err != nil {
		return Row{}, err
	}
	bare, _ := env.As[*target.Env](e)
	var names []string
	for _, move := range bare.Path() {
		names = append(names, move.Name)
	}
	return Row{Benchmark: claim.Benchmark, Reward: claim.Reward, Walltime: float64(spent.Microseconds()) / 1e6, CommandLine: CommandLine(names)}, nil
}

// lock keeps two runs from replacing each other's rows. A file system without locks lets both go on.
func lock(output string) (unlock func(), err error) {
	dir, name := filepath.Split(output)
	l := flock.New(dir + "." + name + ".lock")
	if free, err := l.TryLock(); err == nil && !free {
		return nil, fault.Inputf("%s: another run is writing these results; wait for it, or choose another output", output)
	}
	return func() { experiment.Unlock(l) }, nil
}

func (h *Heading) notef(format string, args ...any) {
	h.Notes = append(h.Notes, fmt.Sprintf(format, args...))
}
