package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
)

const progressEvery = 100 * time.Millisecond

// counters is the part of a run's changing state that a checkpoint holds as JSON.
type counters struct {
	Step, Episodes, Updates, Failures int64
	NextSeed                          uint64
	// Pretrained is set if the run started from a policy.
	Pretrained bool
	Lanes      []lane
	Rollout    rollout
	Evaluation evaluation
	Meter      meter
	// Ledger is nil unless the run's regret is told.
	Ledger *ledger
	// Choice is set once held-out episodes have chosen the best policy.
	Choice *Choice `json:",omitempty"`
	// Measured is the step of the last element of History.
	Measured int64
	History  []Metrics
}

// run is one call of Run.
type run struct {
	counters
	config Config
	values Values
	spaces *model.Spaces

	source  rand.PCG
	rng     *rand.Rand
	learner *Learner
	memory  *buffer
	heads   heads
	labels  *labels
	targets targets
	best    *policy.Policy

	feed        feed
	explorer    explorer
	pool, judge pool
	batch       *Batch
	slots       []int32

	// These are settings that a step reads.
	gamma, rate, rateDecay, tau    float32
	warmUp, targetEvery, evalEvery int64
	normalizeRewards, offline      bool

	// started is earlier by the time that the run took before resuming.
	started   time.Time
	resumedAt int64
	// snapped is the step of the latest snapshot.
	snapped int64
	saver   saver
	// torn is set when an error has left the state half changed, and not fit to save.
	torn bool
}

// running counts the runs of this process, which share one limit on threads.
var running atomic.Int32

// Run trains a policy. When the context is cancelled it writes a checkpoint, and
// returns the policy so far with Interrupted set. After an error in training,
// the Result has no Policy but tells how far the run came.
func Run(ctx context.Context, config Config) (result *Result, err error) {
	r := &run{config: config, started: time.Now()}
	defer func() {
		if failed := errors.Join(r.pool.close(), r.judge.close()); failed != nil {
			r.note("an environment did not close: %v", failed)
		}
	}()
	defer r.release()
	running.Add(1)
	defer func() {
		if running.Add(-1) == 0 {
			nn.SetThreads(0)
		}
	}()
	if err := r.prepare(ctx); err != nil {
		return nil, err
	} else if config.Rehearse {
		return &Result{Settings: r.values, Spaces: r.spaces}, nil
	}
	err = r.loop(ctx)
	sound := !r.torn && !errors.Is(err, ErrDiverged)
	interrupted := sound && err != nil && ctx.Err() != nil
	if interrupted {
		err = r.save()
	} else if sound {
		err = cmp.Or(err, r.saveOrWarn())
	}
	if r.Failures > 1 {
		r.note("%d of %d actions failed", r.Failures, r.Step)
	}
	if config.Progress != nil {
		config.Progress(r.progress())
	}
	result = &Result{Settings: r.values, Spaces: r.spaces, History: r.History, Progress: r.progress(), ResumedAt: r.resumedAt, Seconds: r.seconds()}
	if result.Regret = r.Ledger.regret(); err != nil {
		return result, r.explain(err)
	}
	if r.Updates == 0 && !interrupted {
		r.note("nothing was learned: the run ended before its first gradient step; give more --steps, or a shorter --warm-up")
	}
	r.reviewRegret(result.Regret)
	result.Policy, result.Interrupted = r.chosen(), interrupted
	result.Chosen, result.BestStep, result.BestReturn = r.best != nil && r.Choice == nil, r.Evaluation.BestStep, r.Evaluation.BestReturn
	result.Choice = r.Choice
	return result, nil
}

// loop does one small thing at a time, and may be saved or left between any two.
func (r *run) loop(ctx context.Context) (err error) {
	var shown time.Time
	for err == nil {
		switch learning := r.feed.due(); {
		case r.snapshotDue(learning):
			err = r.giveSnapshot()
		case learning && (r.online() || !r.metricsDue() && !r.evaluationDue()):
			err = r.update()
		case r.evaluationDue():
			err = r.evaluate(ctx)
		case r.metricsDue():
			r.measure()
		case r.Step < r.config.Steps:
			err = r.act(ctx)
		default:
			return nil
		}
		if err == nil {
			err = ctx.Err()
		}
		if now := time.Now(); err == nil && r.saver.due(now) {
			err = r.saveOrWarn()
		} else if r.config.Progress != nil && now.Sub(shown) >= progressEvery {
			shown = now
			r.config.Progress(r.progress())
		}
	}
	return err
}

// update takes one gradient step.
func (r *run) update() error {
	l := r.learner
	step := r.feed.fill(r.batch)
	l.decay, r.batch.Update = 1-r.rateDecay*float32(float64(step)/float64(r.config.Steps)), r.Updates
	if err := l.descend(r.batch); err != nil {
		return err
	}
	r.batch.Report("learning_rate", r.rate*l.decay)
	if r.Updates++; !r.online() {
		r.Step++
	} else if r.explorer.greedy {
		r.Meter.add("epsilon", r.explorer.epsilon(r.Step))
	}
	for _, pair := range l.targets {
		if r.Updates%r.targetEvery == 0 {
			pair.target.Polyak(pair.source, r.tau)
		}
	}
	return nil
}

// observe shows new states to the scaler. That of a pretrained network stays, since its weights rely on it.
func (r *run) observe(slots []int32) {
	if !r.Pretrained {
		r.memory.scalers.Observation.Update(r.memory.states, slots)
	}
}

// online reports whether an environment's steps are learned from.
func (r *run) online() bool { return r.config.MakeEnv != nil && !r.offline }

func (r *run) note(format string, args ...any) {
	if r.config.Note != nil {
		r.config.Note(fmt.Sprintf(format, args...))
	}
}

// explain says what to do about an error in training, and what is left of the run.
func (r *run) explain(err error) error {
	if errors.Is(err, ErrDiverged) {
		err = fmt.Errorf("%w at step %d; try a lower --learning-rate or --reward-scale", err, r.Step)
	}
	if r.saver.written {
		err = fmt.Errorf("%w; the last good checkpoint, of step %d, is %s", err, r.saver.step, r.config.Checkpoint)
	}
	if r.saver.step > 0 && errors.Is(err, ErrDiverged) {
		err = fmt.Errorf("%w, which --from and `burnish eval` take as a policy", err)
	} else if r.saver.written && errors.Is(err, ErrDiverged) {
		err = fmt.Errorf("%w, which --restart discards", err)
	}
	return err
}
