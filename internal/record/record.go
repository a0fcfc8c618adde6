// Package record puts the trace of a search into the store, and makes datasets of
// what is there. It knows no target: a trace brings the spaces of its environment.
//
// Nothing of a user's source or weights may reach the store. Observations are numbers,
// sites are stored as digests, and the text of a failure is not stored at all.
package record

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/internal/version"
)

// Run says what was searched, and how.
type Run struct {
	// Command is "optimize" or "cc", and Target is "onnx" or "llvm".
	Command, Target string
	// Input is a file or zoo:NAME. Name, if set, is stored in place of the path of a temporary file.
	Input, Name string
	// Dir is the folder that relative paths start from. Empty means the current one.
	Dir string
	// Flags are the compiler's, or burnish's own for a model. Save withholds the values of macros.
	Flags []string
	// Objective names what a cost measures, such as "seconds" or "bytes".
	Objective string
	// Tool names LLVM or ONNX Runtime with its version. Machine is a triple, or the processor of timings.
	Tool, Machine string
	Threads       int

	Search, Policy string
	Seed           uint64
	Stop           search.Stop
	// Began is the start of the whole run. Save takes a small share of the time since then.
	Began time.Time
	// Observing, if positive, is the time for observing the ends of tries in place of that share, and visited states get ten times as much.
	Observing time.Duration
	// Store, if set, is a temporary file to use in place of the user's store, even with recording switched off.
	Store string
	// Carry, if set, is given the record in place of any store, even with recording switched off.
	Carry *Carried
	// Hasty is for a store that has just failed another run: Save hardly waits for its lock.
	Hasty bool
}

// Saved is what became of a record. It is zero when there was nothing to record.
type Saved struct {
	// ID names the run in the store.
	ID              string
	Episodes, Steps int
	// Warning is one line that says why the run was not recorded, and how to mend that.
	Warning string
}

// How long Save waits for another process's lock. A write takes a few milliseconds.
const (
	patience      = 2 * time.Second
	hastyPatience = 50 * time.Millisecond
)

// afterInterruption is the time that observations get once the user has asked to stop.
const afterInterruption = time.Second / 2

// Env is the variable that switches recording off for every command.
const Env = "BURNISH_RECORD"

// SwitchedOff reports whether Env says no.
func SwitchedOff() bool {
	return slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(os.Getenv(Env))))
}

// Save records a finished search, while its target is still open. No fault in that is an error.
// Once ctx has ended, observations get only a moment more, and the run is stored all the same.
func Save(ctx context.Context, run Run, trace *search.Trace) (saved Saved) {
	if trace == nil || trace.Lens == nil || len(trace.Visits) == 0 || SwitchedOff() && run.Store == "" && run.Carry == nil {
		return Saved{}
	}
	observing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(afterInterruption, cancel) })()
	var err error
	if caught := fault.Catch(func() { saved, err = save(observing, run, trace) }); caught.Cause != nil {
		err = fmt.Errorf("internal error: %v", caught.Cause)
	}
	if err != nil {
		return Saved{Warning: "the search was not recorded: " + err.Error()}
	}
	return saved
}

func save(ctx context.Context, run Run, trace *search.Trace) (Saved, error) {
	if run.Carry != nil {
		about, tree, err := run.build(ctx, trace, MostCarried)
		if err == nil {
			*run.Carry = Carried{about, tree}
		}
		return Saved{}, err
	}
	path, err := store.EpisodesPath()
	if run.Store != "" {
		path = run.Store
	} else if err != nil {
		return Saved{}, err
	}
	wait := patience
	if run.Hasty {
		wait = hastyPatience
	}
	episodes, err := store.OpenEpisodes(path, wait)
	if err != nil {
		return Saved{}, err
	}
	defer episodes.Close()
	limit, err := episodes.Cap()
	if err != nil {
		return Saved{}, err
	}
	about, tree, err := run.build(ctx, trace, store.LargestRun(limit))
	if err == nil {
		err = episodes.Save(about, tree)
	}
	return Saved{ID: about.ID, Episodes: about.Episodes, Steps: about.Steps}, err
}

func (r *Run) build(ctx context.Context, trace *search.Trace, largestRun int64) (about store.Run, tree []byte, err error) {
	began := time.Now()
	about = r.describe()
	b := newBuilder(trace)
	b.observe(ctx, r.allowance(largestRun))
	tree, err = b.finish(&about)
	about.Recording = time.Since(began).Round(time.Millisecond).Seconds()
	return about, tree, err
}

// allowance bounds what is spent on observations. Moves and costs are always stored.
type allowance struct {
	// visits is the time for the states that the search went on from, and ends is the most for the others.
	visits, ends time.Duration
	bytes        int
}

func (r *Run) allowance(largestRun int64) allowance {
	elapsed := min(time.Since(cmp.Or(r.Began, time.Now())), 5*time.Minute)
	a := allowance{visits: time.Second + elapsed*3/100, ends: 100*time.Millisecond + elapsed*2/100, bytes: int(min(largestRun/2, 16<<20))}
	if r.Observing > 0 {
		a.visits, a.ends = 10*r.Observing, r.Observing
	}
	if r.Stop == search.Interrupted {
		a.visits, a.ends = afterInterruption, 0
	}
	return a
}

func (r *Run) describe() store.Run {
	began := cmp.Or(r.Began, time.Now())
	about := store.Run{
		ID: store.NewID(), Started: began.UTC().Truncate(time.Millisecond), Seconds: time.Since(began).Round(time.Millisecond).Seconds(),
		Command: r.Command, Target: r.Target, Input: r.Input, Objective: r.Objective,
		Burnish: version.String(), Tool: r.Tool, Machine: r.Machine, Threads: r.Threads,
		Search: r.Search, Policy: r.Policy, Seed: r.Seed, Stop: string(r.Stop),
	}
	about.Dir, _ = filepath.Abs(r.Dir) // without a working folder, paths stay as they were given
	about.Flags, about.Withheld = withhold(r.Flags)
	if !strings.HasPrefix(r.Input, "zoo:") {
		if !filepath.IsAbs(r.Input) {
			about.Input = filepath.Join(about.Dir, r.Input)
		}
		about.Digest = DigestOf(about.Input)
	}
	about.Input = cmp.Or(r.Name, about.Input)
	return about
}

// DigestOf is the SHA-256 of a file, or empty if it cannot be read.
func DigestOf(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}
