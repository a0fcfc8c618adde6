package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/dispatch"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/sweep"
	"github.com/burnish-rl/burnish/internal/words"
)

// manyFlags are those with which train runs a grid, or uses a cluster.
type manyFlags struct {
	texts         []string
	axes          []sweep.Axis
	scoreEpisodes int
	cluster       *clusterFlags
}

func (m *manyFlags) group() flagGroup {
	return flagGroup{"Flags for a sweep", func(f *pflag.FlagSet) {
		f.StringArrayVar(&m.texts, "sweep", nil, "train every combination of `NAME=VALUES` into the folder -o, as in gamma=0.9,0.99, seed=1..5 or hidden=64x64,256x256; repeatable")
		f.Var((*counter)(&m.scoreEpisodes), "score-episodes", "rank the policies on `N` episodes of the environment (default 20, or a multiple of the tasks)")
	}}
}

// check reads the grid, and refuses the flags that do not go with it or with a cluster.
func (m *manyFlags) check(cmd *cobra.Command, algorithm *learn.Algorithm) (err error) {
	if m.axes, err = sweep.ParseAxes(algorithm, m.texts); err != nil {
		return err
	}
	given := func(name string) bool {
		value := cmd.Flag(name).Value.String()
		return cmd.Flags().Changed(name) && value != "none" && value != "false"
	}
	refuse := func(why string, names ...string) {
		for _, name := range names {
			if err == nil && given(name) {
				err = fault.Inputf("--%s %s", name, why)
			}
		}
	}
	for _, axis := range m.axes {
		if cmd.Flags().Changed(axis.Name) {
			return fault.Inputf("--%s is both given and swept; leave out one of them", axis.Name)
		}
	}
	if len(m.axes) == 0 {
		refuse("ranks the runs of a sweep; give --sweep NAME=VALUES too", "score-episodes")
	} else {
		refuse("would be one file for all runs, and in a sweep each has its own in the folder; leave it out, or give none", "metrics", "report", "checkpoint")
		refuse("is not for a sweep, which goes on by itself; to start anew, choose another folder", "resume", "restart")
		refuse("is for a single run; leave out --sweep", "keep-checkpoint", "snapshots", "snapshot-every")
	}
	if m.cluster.given() {
		refuse("is for a run on this machine: a worker keeps no checkpoint and no snapshots; leave it out, or --cluster",
			"checkpoint", "checkpoint-every", "keep-checkpoint", "resume", "restart", "snapshots", "snapshot-every")
	}
	return err
}

// sweepsSteps reports whether the grid says how long a run is.
func (m *manyFlags) sweepsSteps() bool {
	return slices.ContainsFunc(m.axes, func(a sweep.Axis) bool { return a.Name == sweep.Steps })
}

func (a *app) trainMany(ctx context.Context, m *manyFlags, t experiment.Train) (err error) {
	s := &sweep.Sweep{Train: t, Axes: m.axes, ScoreEpisodes: m.scoreEpisodes}
	if m.cluster.given() {
		if s.Cluster, err = a.connect(ctx, m.cluster); err != nil {
			return err
		}
		defer s.Cluster.Close()
	}
	if len(m.axes) == 0 {
		a.console.startBar(func() frame { return frame{label: "training on a worker"} })
		t.Note = a.console.say
		result, err := dispatch.Train(ctx, s.Cluster, t)
		if a.console.endBar(); result == nil {
			return stillQueued(ctx, err)
		}
		return errors.Join(err, a.printEvidence(result))
	}
	a.console.sayOnInterrupt("stopping, and saving the runs so far; interrupt again to stop at once")
	s.Follow = a.console.followSweep()
	result, err := s.Run(ctx)
	if a.console.endBar(); result == nil {
		return err
	}
	if err = errors.Join(err, a.printEvidence(result)); result.Interrupted {
		a.console.say("the same command goes on from here")
	}
	return err
}

// stillQueued words the error of a command whose tasks outlive it.
func stillQueued(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return errors.New("interrupted; nothing was written, but the workers go on, and the same command fetches what they have done")
	}
	return err
}

// followSweep starts a sweep's bar. Without a terminal it prints a line when a run ends, at most every two seconds.
func (c *console) followSweep() func(over, runs int, share float64) {
	state := &latest[frame]{}
	state.set(frame{label: "checking"})
	c.startBar(state.get)
	printed, told := time.Now(), 0
	return func(over, runs int, share float64) {
		detail := fmt.Sprintf("%s of %s", words.Grouped(over), words.Count(runs, "run"))
		state.set(frame{label: "training", detail: detail, done: share})
		if !c.terminal && !c.events && told < over && over < runs && time.Since(printed) >= 2*time.Second {
			c.say(detail)
			printed, told = time.Now(), over
		}
	}
}
