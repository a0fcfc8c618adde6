package sweep

import (
	"cmp"
	"context"
	"os"

	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/report"
)

// usualEpisodes rises to a multiple of the number of tasks, up to mostUsualEpisodes.
const usualEpisodes, mostUsualEpisodes = 20, 200

// scoring is how every policy of a sweep is measured: on this machine and on the same episodes, wherever it
// was trained. A training return would not do, since it includes exploration, which the settings change.
type scoring struct {
	measure  report.Measure
	setup    experiment.Setup
	episodes int

	// programs are the files of the tasks that are the user's own.
	tasks, programs []string
	tools           string
	// machine is this one's name if the environment measures time, and otherwise empty.
	machine string
}

func (s *Sweep) planScoring(ctx context.Context) (c scoring, err error) {
	dreaming, err := s.InDream()
	if err != nil {
		return c, err
	}
	c.setup = dreaming.Setup
	c.setup.Options = s.Options // not a run's own temperature
	switch _, dreamt := dream.File(c.setup.Env); {
	case s.algorithm.Name == dream.ModelName:
		c.measure = report.RewardError
	case dreamt:
		c.measure = report.ImaginedReturn
	case c.setup.Env != "":
		c.measure = report.MeanReturn
	}
	plays := c.measure == report.MeanReturn || c.measure == report.ImaginedReturn
	if s.ScoreEpisodes > 0 && !plays {
		return c, fault.Inputf("--score-episodes has no effect, since these runs' policies play in no environment; leave it out")
	}
	if c.setup.Env == "" {
		return c, nil
	}
	opened, err := c.setup.Open(ctx)
	if err != nil {
		return c, err
	}
	defer opened.First.Close()
	if c.tasks = opened.Tasks; plays {
		round := max(len(c.tasks), 1)
		c.episodes = cmp.Or(s.ScoreEpisodes, min((usualEpisodes+round-1)/round*round, mostUsualEpisodes))
	}
	for _, task := range c.tasks {
		if reach, err := corpus.ReachOf(task); opened.Family() == guard.LLVM && err == nil {
			c.programs = append(c.programs, reach.Path)
		}
	}
	if opened.Timed() {
		if c.machine, err = os.Hostname(); err != nil {
			return c, err
		}
	}
	c.tools, err = experiment.Tools(ctx, opened.Family(), s.Options)
	return c, err
}

func (c scoring) timed() bool { return c.machine != "" }

// play gives a run the score that `burnish eval` would.
func (c scoring) play(ctx context.Context, run *report.SweepRun, policy string, threads int) error {
	r, err := experiment.Play{Setup: c.setup, Policy: policy, Episodes: c.episodes, Threads: threads}.Run(ctx)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if run.Score = &r.Mean; r.Episodes > 1 {
		run.ScoreError = &r.Error
	}
	return nil
}
