package adapt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/version"
)

// A third of the inputs is held back, within these bounds.
const (
	// leastTested inputs can show a steady gain; the t quantile for fewer is so large that they hardly ever do.
	leastTested = 4
	mostTested  = 30
	// leastTrained keeps the network from learning one file by heart.
	leastTrained = 4
	// mostAttempts bounds the runs of one input whose flags are tried.
	mostAttempts = 3
)

// split is the inputs to learn from, and those to test on.
type split struct {
	trained []*input
	tested  []testInput
}

type testInput struct {
	*input
	name    string
	subject subject
}

// divide keeps every input on the side that it was on before, and holds back new ones as they are needed.
// One that was held back and has changed since is not trained on, or every file would be in the end.
func (l *lesson) divide(ctx context.Context, inputs []*input) (s split, err error) {
	var held, fresh []*input
	for _, in := range inputs {
		switch {
		case has(l.ledger.Trained, in):
			s.trained = append(s.trained, in)
		case has(l.ledger.Held, in):
			held = append(held, in)
		default:
			fresh = append(fresh, in)
		}
	}
	wanted := min(max(len(inputs)/3, leastTested), mostTested)
	for i, in := range slices.Concat(held, fresh) {
		l.progress("checking inputs", i, len(held)+len(fresh))
		isHeld, spare := i < len(held), len(s.trained)+len(held)+len(fresh)-i > leastTrained
		var t testInput
		var why *skip
		if isHeld && len(s.tested) < mostTested || len(s.tested) < leastTested || len(s.tested) < wanted && spare {
			t, why = l.prepare(ctx, in)
		} else {
			_, why = in.unchanged()
		}
		if err := ctx.Err(); err != nil {
			return s, err
		}
		if why != nil {
			l.report.Skip(why.cause, in.runs[0].Input, why.detail)
		}
		if t.subject != nil {
			s.tested = append(s.tested, t)
		} else if !isHeld {
			s.trained = append(s.trained, in)
		}
	}
	return s, nil
}

// prepare finds a run of the input that can be repeated.
func (l *lesson) prepare(ctx context.Context, in *input) (testInput, *skip) {
	runs, why := in.unchanged()
	for _, r := range runs[:min(len(runs), mostAttempts)] {
		subject, failed := l.kind.subject(ctx, r.Run)
		if failed == nil {
			return testInput{in, r.Input, subject}, nil
		}
		why = cmp.Or(why, failed)
	}
	return testInput{}, why
}

// ledger is what one call must tell the next.
type ledger struct {
	Version int `json:"version"`
	// Trained and Held are sorted keys of inputs. Nothing is ever taken out, and Trained prevails.
	Trained []string `json:"trained"`
	Held    []string `json:"held_back"`
	// Last identifies the latest call that came to a verdict.
	Last string `json:"last,omitempty"`

	path string
}

const ledgerVersion = version.LearnedInputs

// readLedger returns an empty one in place of a damaged one, unless something was adopted that it accounts for.
func readLedger(target string, adopted bool) (*ledger, error) {
	dir, err := shipped.Dir(target)
	if err != nil {
		return nil, err
	}
	l := &ledger{path: filepath.Join(dir, "inputs.json")}
	text, err := os.ReadFile(l.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Unreadable(l.path, err)
	}
	switch damaged := json.Unmarshal(text, l) != nil || l.Version < 1; {
	case l.Version > ledgerVersion:
		return nil, fault.Inputf("%s was written by a newer burnish; update this one", l.path)
	case damaged && adopted:
		return nil, fault.Inputf("%s is damaged or missing, and without it no input is known to be fit for a test; to start afresh, remove the folder %s", l.path, dir)
	case damaged:
		return &ledger{path: l.path}, nil
	}
	slices.Sort(l.Trained)
	slices.Sort(l.Held)
	return l, nil
}

func has(sorted []string, in *input) bool {
	return slices.ContainsFunc(in.keys, func(key string) bool {
		_, found := slices.BinarySearch(sorted, key)
		return found
	})
}

// note writes a split down, as must be done before any training on it.
func (l *ledger) note(s split) error {
	for _, in := range s.trained {
		l.Trained = append(l.Trained, in.keys...)
	}
	for _, t := range s.tested {
		l.Held = append(l.Held, t.keys...)
	}
	slices.Sort(l.Trained)
	slices.Sort(l.Held)
	l.Trained, l.Held = slices.Compact(l.Trained), slices.Compact(l.Held)
	return l.write()
}

func (l *ledger) write() error {
	l.Version = ledgerVersion
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(l.path, append(text, '\n'))
}
