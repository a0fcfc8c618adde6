package dispatch

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/words"
)

const episodesFile = "episodes.gob.gz"

// timedBy is the key of an episode's metadata that names the worker whose timings are its rewards.
const timedBy = "timed_by"

// stretch is the input of a task that collects: the episodes that follow so many Before.
type stretch struct {
	Policy   string  `json:"policy"`
	Actions  string  `json:"actions"`
	Epsilon  float64 `json:"epsilon"`
	Seed     uint64  `json:"seed"`
	Before   int     `json:"before"`
	Episodes int     `json:"episodes"`
}

func (s stretch) String() string {
	if s.Episodes == 1 {
		return "episode " + words.Grouped(s.Before)
	}
	return fmt.Sprintf("episodes %s to %s", words.Grouped(s.Before), words.Grouped(s.Before+s.Episodes-1))
}

func (h host) collect(ctx context.Context, job cluster.Job) (out cluster.Output, err error) {
	var in stretch
	setup, err := h.open(job, &in)
	if err != nil {
		return out, err
	}
	if in.Before < 0 || in.Episodes < 1 {
		return out, fault.Inputf("the task is damaged: it asks for %d episodes after %d", in.Episodes, in.Before)
	}
	if isFile(in.Policy) {
		path, err := setup.Locate(in.Policy)
		if err != nil {
			return out, err
		}
		if err := refuseActor(path); err != nil {
			return out, err
		}
	}
	dir, err := os.MkdirTemp(job.Dir, "result-")
	if err != nil {
		return out, err
	}
	play, path := experiment.Play{Setup: setup, Policy: in.Policy, Actions: in.Actions, Epsilon: in.Epsilon, Seed: in.Seed, Episodes: in.Episodes, Threads: 1}, filepath.Join(dir, episodesFile)
	out.Files = map[string]cluster.File{episodesFile: {Path: path}}
	return out, writeCompressed(path, func(w io.Writer) error {
		encoder := gob.NewEncoder(w)
		return play.Stretch(ctx, in.Before, func(p rollout.Played) error { return encoder.Encode(logOf(p.Log)) })
	})
}

func isFile(policy string) bool {
	return policy != experiment.Random && policy != experiment.Demonstrator
}

func refuseActor(path string) error {
	source, err := agent.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	if source.Policy == nil {
		return fault.Inputf("%s: is an ONNX actor, which a worker does not run; give a burnish policy, or collect without --cluster", path)
	}
	return nil
}

// Collect is experiment.Graded.Run with the dataset's episodes played by workers. A teacher is trained and
// rated here. Nothing is written unless every episode has come, and another call finds those that had.
func Collect(ctx context.Context, client *cluster.Client, g experiment.Graded) (*report.Evaluation, error) {
	if g.Quality == "" && isFile(g.Policy) {
		if err := refuseActor(g.Policy); err != nil {
			return nil, err
		}
	}
	p, err := pack(ctx, g.Setup)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if p.timed && g.Quality != "" && (g.Quality != experiment.Random || g.Teacher != "") {
		return nil, fault.Inputf("%s measures time, and --quality would compare the workers' timings with a teacher's on this machine; give --policy, or collect without --cluster", g.Env)
	}
	c := &collector{client: client, parcel: p, usage: report.ClusterUse{Workers: map[string]int{}}, unchecked: map[string]int{}, rounded: map[string]bool{}, timings: map[string][]float64{}}
	g.Elsewhere = c.play
	r, err := g.Run(ctx)
	if r == nil {
		return nil, err
	}
	r.Cluster = &c.usage
	if r.KeepApart(c.timings); len(r.ByWorker) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the rewards were timed on %d workers of one processor model, so returns do not compare between them; %s in an episode's metadata names its own", len(r.ByWorker), timedBy))
	}
	if len(c.rounded) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("episodes from %s replay correctly, but are not those of a local run, as when a processor rounds differently", words.FirstFew(slices.Sorted(maps.Keys(c.rounded)), 3)))
	}
	return r, err
}

// collector is the submitter of one dataset.
type collector struct {
	client *cluster.Client
	*parcel
	usage report.ClusterUse
	// unchecked counts each worker's episodes since one was replayed.
	unchecked map[string]int
	// rounded has the workers whose episodes replay only approximately.
	rounded map[string]bool
	// timings has each worker's returns, if they are timings.
	timings map[string][]float64
}

// play is rollout.Run on the cluster. Results that are early wait on the disk.
func (c *collector) play(ctx context.Context, policy string, config rollout.Config, keep func(rollout.Played) error) error {
	stretches, tasks, err := c.plan(ctx, policy, config)
	if err != nil {
		return err
	}
	waiting, next := map[int]cluster.Result{}, 0
	return c.client.Run(ctx, tasks, func(i int, r cluster.Result) error {
		if r.Err != nil {
			return fmt.Errorf("%v: %w", stretches[i], r.Err)
		}
		path := filepath.Join(c.scratch.Dir, c.name(".gz"))
		if err := atomicfile.Rename(r.Files[episodesFile], path); err != nil && r.Files[episodesFile] != "" {
			return err
		}
		r.Files = map[string]string{episodesFile: path}
		waiting[i] = r
		for r, come := waiting[next]; come; r, come = waiting[next] {
			if err := c.take(ctx, &config, stretches[next], r, keep); err != nil {
				return err
			}
			delete(waiting, next)
			next++
		}
		return nil
	})
}

func (c *collector) plan(ctx context.Context, policy string, config rollout.Config) (stretches []stretch, tasks []cluster.Task, err error) {
	size, err := c.size(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	s := stretch{Policy: policy, Actions: experiment.Greedy, Epsilon: config.Epsilon, Seed: config.Seed}
	if config.Sample {
		s.Actions = experiment.Sampled
	}
	own := *c.parcel
	own.common, own.scene.Files = maps.Clone(c.common), maps.Clone(c.scene.Files)
	if isFile(policy) {
		// A teacher's folder may be a new one each time, and must not change the tasks' keys.
		s.Policy = "policy"
		for own.scene.Files[s.Policy] != "" {
			s.Policy += "'"
		}
		if err := own.addPolicy(policy); err != nil {
			return nil, nil, err
		}
		own.scene.Files[s.Policy] = own.scene.Files[policy]
		if c.scene.Files[policy] == "" {
			delete(own.scene.Files, policy)
		}
	}
	if err := own.seal(); err != nil {
		return nil, nil, err
	}
	for end := config.Before + config.Episodes; s.Before+s.Episodes < end; {
		s.Before = max(config.Before, s.Before+s.Episodes)
		s.Episodes = min(size, end-s.Before)
		var played []string
		for i := range min(s.Episodes, len(config.Tasks)) {
			played = append(played, config.Start(s.Before+i).Task)
		}
		stretches, tasks = append(stretches, s), append(tasks, own.task(collectKind, fmt.Sprintf("%s, %v", config.Env, s), s, played))
	}
	return stretches, tasks, nil
}

// The bounds on a task. They depend on no clock and no count of workers, so that a later run asks for the same tasks.
const (
	// fewestTasks lets a short run spread, and mostTasks bounds the submitter's memory.
	fewestTasks, mostTasks = 64, 10_000
	mostBytes              = 16 << 20
	probes                 = 4
	// unprobed is the size where episodes are not repeatable, and so cannot be measured beforehand.
	unprobed = 50
)

// size is the number of episodes in a task, which is to take seconds.
func (c *collector) size(ctx context.Context, config rollout.Config) (int, error) {
	share := func(tasks int) int { return (config.Episodes + tasks - 1) / tasks }
	size, mostSteps := unprobed, 200_000
	switch {
	case c.family == guard.LLVM:
		mostSteps = 1000
	case c.family == guard.Foreign || config.First.Agent != nil:
		mostSteps = 50_000
	}
	if c.timed {
		size = 1
	} else if c.spec.Deterministic && share(fewestTasks) > 1 {
		var played, steps int
		var bytes counter
		for encoder := gob.NewEncoder(&bytes); played < probes && steps < mostSteps/10; played++ {
			p, err := playOne(ctx, config, config.Before+played)
			if err == nil {
				err = encoder.Encode(logOf(p.Log))
			}
			if err != nil {
				return 0, err
			}
			steps += p.Steps + 1
		}
		size = min(mostSteps*played/steps, mostBytes*played/int(bytes))
	}
	return max(min(size, share(fewestTasks)), share(mostTasks)), nil
}

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

// take checks a task's episodes and hands them to keep.
func (c *collector) take(ctx context.Context, config *rollout.Config, s stretch, r cluster.Result, keep func(rollout.Played) error) error {
	defer os.Remove(r.Files[episodesFile])
	sample, unsound := c.chooseSample(r.Worker, s), error(nil)
	wrong, err := readLogs(r.Files[episodesFile], config, s, func(number int, p rollout.Played) (err error) {
		if number == sample {
			if unsound, err = c.replay(ctx, *config, number, p, r.Worker); unsound != nil {
				return unsound
			} else if err != nil {
				return err
			}
		}
		if c.timed {
			p.Log.Metadata = map[string]string{timedBy: r.Worker}
			c.timings[r.Worker] = append(c.timings[r.Worker], p.Return)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return keep(p)
	})
	if wrong == nil {
		wrong = unsound
	}
	if wrong != nil {
		return fmt.Errorf("%v: %w", s, reject(ctx, c.client, r, wrong))
	}
	c.usage.Workers[r.Worker] += s.Episodes
	if c.usage.Tasks++; r.Reused {
		c.usage.Reused++
	}
	return err
}
