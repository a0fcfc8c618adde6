package episode

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Dataset is a set of episodes in memory.
type Dataset struct {
	Header
	Episodes []*Episode
}

// Steps returns the number of steps in all the episodes.
func (d *Dataset) Steps() (n int) {
	for _, e := range d.Episodes {
		n += e.Len()
	}
	return n
}

// Load reads and checks all of a dataset that Open accepts.
func Load(ctx context.Context, dir string) (*Dataset, error) {
	r, err := Open(dir)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Header: r.Header, Episodes: make([]*Episode, r.Len())}
	// Episodes are begun in order, so the first fault is always among those found.
	errs := make([]error, r.Len())
	var next atomic.Int64
	fault.Each(min(runtime.GOMAXPROCS(0), 8), func(int) {
		for i := int(next.Add(1) - 1); i < r.Len() && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			if d.Episodes[i], errs[i] = r.Episode(i); errs[i] != nil {
				next.Store(int64(r.Len()))
			}
		}
	})
	if err := cmp.Or(ctx.Err(), cmp.Or(errs...)); err != nil {
		return nil, err
	}
	if d.Steps() != r.Steps() {
		return nil, fault.Inputf("%s: counts %d steps, and its %d episodes have %d; %s", filepath.Join(r.data, metadataName), r.Steps(), r.Len(), d.Steps(), restore)
	}
	return d, nil
}

// Save writes the dataset as Create does, whole or not at all.
func (d *Dataset) Save(ctx context.Context, dir string) error {
	w, err := Create(dir, d.Header)
	if err != nil {
		return err
	}
	defer w.Abort()
	for _, e := range d.Episodes {
		if err := cmp.Or(ctx.Err(), w.Write(e)); err != nil {
			return err
		}
	}
	return w.Commit()
}
