package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/report"
)

// Qualities are the grades of dataset that a teacher can log, after D4RL (Fu et al. 2020).
var Qualities = []string{Random, "medium", "replay", "expert", "mixed"}

const (
	teacherSnapshots = 40
	// ratingEpisodes is raised to the number of tasks, up to mostRatingEpisodes.
	ratingEpisodes, mostRatingEpisodes = 10, 50
	// finalists are the snapshots that are rated again, on finalRounds times as many episodes.
	finalists, finalRounds = 3, 5
	// ratingSeed is fixed, so that datasets of any seed agree on who is medium and who is expert.
	ratingSeed = 0x7465616368
)

// Graded is a run of collect whose episodes are played by a teacher, as it was at some points of its training.
type Graded struct {
	Play
	// Quality is one of Qualities, or empty for the Play as it is.
	Quality string
	// Teacher is a folder of snapshots. If it has none, a teacher is trained into it, or without it into a temporary one.
	Teacher string
	// TeacherSteps is the length of that training. Zero means a length that suits the spaces.
	TeacherSteps int
	// Stage is told of each long piece of work, and returns the function that follows it.
	Stage func(label string, total int, unit string) func(done int, meanReturn float64)
}

// rung is a policy, and how well it plays.
type rung struct {
	policy string
	report.Rung
}

// Run writes the dataset. If ctx ends before the first episode, nothing is written.
func (g Graded) Run(ctx context.Context) (*report.Evaluation, error) {
	began := time.Now()
	if g.Quality != "" && !slices.Contains(Qualities, g.Quality) {
		return nil, fault.Inputf("--quality %q: %sgive one of %s", g.Quality, fault.Suggestion(g.Quality, Qualities), strings.Join(Qualities, ", "))
	}
	if g.Quality == "" || g.Quality == Random && g.Teacher == "" {
		g.Progress = g.Stage("playing", g.Episodes, "episodes")
		return g.Play.Run(ctx)
	}
	st, err := g.open(ctx)
	if err != nil {
		return nil, err
	}
	defer st.first.Close()
	if err := st.needReward(); err != nil {
		return nil, err
	}
	// A folder that cannot be written is found out before the teacher is trained.
	w, err := episode.Create(g.Dataset, *header(st.first.Spec(), &report.Evaluation{}))
	if err != nil {
		return nil, err
	}
	w.Abort()
	if g.Teacher == "" {
		scratch, err := atomicfile.NewScratch("", "burnish-teacher-")
		if err != nil {
			return nil, err
		}
		defer scratch.Close()
		g.Teacher = scratch.Dir
	}
	snapshots, err := g.snapshots(ctx, st)
	if err != nil {
		return nil, err
	}
	g.Actions = cmp.Or(g.Actions, Sampled)
	l, err := g.rate(ctx, st, snapshots)
	if err != nil {
		return nil, err
	}
	quality := &report.Quality{Name: g.Quality, Random: l.random.Return, Medium: l.medium().Rung, Expert: l.expert.Rung}
	g.Policy, g.Progress = g.Quality, g.Stage("playing", g.Episodes, "episodes")
	r, err := g.playParts(ctx, st, l.parts(g.Quality, g.Episodes), quality)
	if r != nil {
		r.Seconds = time.Since(began).Seconds()
		if score := quality.Score(quality.Medium.Return); g.Quality != "expert" && g.Quality != Random && math.Abs(score-50) > 25 {
			r.Notes = append(r.Notes, fmt.Sprintf("no snapshot is near halfway, and the nearest scores %.0f; train a teacher with a smaller --snapshot-every", score))
		}
	}
	return r, err
}

// snapshots lists the teacher's, and first trains it if there are none.
func (g Graded) snapshots(ctx context.Context, st *stage) ([]string, error) {
	paths, err := snapshotsIn(g.Teacher)
	switch {
	case err != nil:
		return nil, err
	case len(paths) > 0 && g.TeacherSteps > 0:
		return nil, fault.Inputf("%s: holds a teacher that is trained already; leave out --teacher-steps, or choose another folder", g.Teacher)
	case len(paths) > 0:
		return paths, nil
	}
	// Half a teacher would be taken for a whole one, so it is trained out of sight.
	var scratch *atomicfile.Scratch
	if err = os.MkdirAll(g.Teacher, 0o777); err == nil {
		scratch, err = atomicfile.NewScratch(g.Teacher, ".burnish-teacher-")
	}
	if err != nil {
		return nil, fault.Inputf("%s: cannot be written: %w; choose another folder", g.Teacher, atomicfile.Cause(err))
	}
	defer scratch.Close()
	if err := g.teach(ctx, st, scratch.Dir); err != nil {
		return nil, err
	}
	if paths, err = snapshotsIn(g.Teacher); err != nil || len(paths) > 0 {
		return paths, err // another run has been quicker
	}
	if paths, err = snapshotsIn(scratch.Dir); err != nil {
		return nil, err
	}
	for _, path := range paths {
		if err := os.Rename(path, filepath.Join(g.Teacher, filepath.Base(path))); err != nil {
			return nil, err
		}
	}
	return snapshotsIn(g.Teacher)
}

// teach trains the usual teacher, with its snapshots in dir.
func (g Graded) teach(ctx context.Context, st *stage, dir string) (err error) {
	t := Train{Setup: g.Setup, Seed: g.Seed, Threads: g.Threads, Files: Files{Snapshots: dir}}
	if t.Algorithm, t.Steps, err = usualTeacher(st.first.Spec()); err != nil {
		return err
	}
	t.Steps = cmp.Or(g.TeacherSteps, t.Steps)
	t.SnapshotEvery = max(t.Steps/teacherSnapshots, 1)
	follow := g.Stage("training a teacher", t.Steps, "steps")
	t.Progress = func(p learn.Progress) { follow(int(p.Step), p.Return) }
	_, _, err = t.Run(ctx)
	return cmp.Or(err, ctx.Err())
}

// usualTeacher is a learner and a number of steps that suit the built-in environments of each kind.
func usualTeacher(spec *env.Spec) (algorithm string, steps int, err error) {
	spaces, err := model.NewSpaces(spec.Observation, spec.Action)
	switch {
	case err != nil:
		return "", 0, err
	case spaces.Continuous() && spaces.Bounded():
		return "sac", 20_000, nil
	case spaces.HasGraph():
		return "ppo", 4_000, nil
	case spaces.HasImage():
		return "ppo", 400_000, nil
	}
	return "ppo", 100_000, nil
}

// ladder is a teacher's snapshots up to the medium one, and the two ends of the scale.
type ladder struct {
	random, expert rung
	learning       []rung
}

func (l ladder) medium() rung { return l.learning[len(l.learning)-1] }

// rate plays every snapshot a little, and the few that look best or nearest to halfway for longer.
func (g Graded) rate(ctx context.Context, st *stage, snapshots []string) (l ladder, err error) {
	follow, rated := g.Stage("rating the teacher", len(snapshots)+1+2*finalists, "policies"), 0
	play := func(path string, rounds int) rung {
		p := Play{Policy: path, Actions: g.Actions, Threads: g.Threads, Seed: ratingSeed}
		p.Episodes = rounds * min(max(ratingEpisodes, len(st.tasks)), mostRatingEpisodes)
		var r *report.Evaluation
		if err == nil {
			r, err = p.playParts(ctx, st, []part{{policy: path, episodes: p.Episodes}}, nil)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return rung{}
		}
		rated++
		follow(rated, r.Mean)
		return rung{path, report.Rung{Step: snapshotStep(path), Return: r.Mean}}
	}
	// choose returns the rung with the least loss, and of equals the latest.
	choose := func(among []rung, loss func(rung) float64) rung {
		order := func(a, b rung) int { return cmp.Or(cmp.Compare(loss(a), loss(b)), cmp.Compare(b.Step, a.Step)) }
		few := slices.SortedFunc(slices.Values(among), order)[:min(len(among), finalists)]
		for i := range few {
			few[i] = play(few[i].policy, finalRounds)
		}
		return slices.MinFunc(few, order)
	}
	upTo := func(all []rung, last rung) []rung {
		return append(slices.DeleteFunc(all, func(r rung) bool { return r.Step >= last.Step }), last)
	}

	var all []rung
	for _, path := range snapshots {
		all = append(all, play(path, 1))
	}
	l.random, l.expert = play(Random, finalRounds), choose(all, func(r rung) float64 { return -r.Return })
	if err == nil && l.expert.Return <= l.random.Return {
		err = fault.Inputf("the teacher learned nothing: its best return is %s, and that of random actions %s; give more --teacher-steps, or train one with `burnish train ALGORITHM --snapshots FOLDER` and name that as --teacher",
			report.Number(l.expert.Return), report.Number(l.random.Return))
	}
	all = upTo(all, l.expert)
	halfway := (l.random.Return + l.expert.Return) / 2
	l.learning = upTo(all, choose(all, func(r rung) float64 { return math.Abs(r.Return - halfway) }))
	return l, err
}

// parts shares the episodes evenly among the policies of a quality, from the worst to the best.
func (l ladder) parts(quality string, episodes int) (parts []part) {
	players := map[string][]rung{
		Random: {l.random}, "medium": {l.medium()}, "expert": {l.expert},
		"replay": append([]rung{l.random}, l.learning...), "mixed": {l.random, l.medium(), l.expert},
	}[quality]
	for i, r := range players {
		if n := (i+1)*episodes/len(players) - i*episodes/len(players); n > 0 {
			parts = append(parts, part{r.policy, n, map[string]string{"teacher_step": strconv.FormatInt(r.Step, 10)}})
		}
	}
	return parts
}
