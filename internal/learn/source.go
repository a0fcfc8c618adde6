package learn

import (
	"context"
	"iter"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Data is a dataset, and the name that the user knows it by.
type Data struct {
	Name string
	// Dataset has only the header if there is a Reader.
	Dataset *episode.Dataset
	// Reader, if set, gives the episodes one at a time, so that the buffer holds their only copy.
	Reader *episode.Reader
	// Elsewhere says how its origin is not the run's environment, such as "in Acrobot-v1", for a warning.
	Elsewhere string
}

// OpenData reads the description of a dataset's folder, and leaves the episodes on the disk.
func OpenData(dir string) (Data, error) {
	r, err := episode.Open(dir)
	if err != nil {
		return Data{}, err
	}
	return Data{Name: dir, Dataset: &episode.Dataset{Header: r.Header}, Reader: r}, nil
}

// Len is the number of episodes.
func (d Data) Len() int {
	if d.Reader != nil {
		return d.Reader.Len()
	}
	return len(d.Dataset.Episodes)
}

// Steps is the number of steps that the dataset claims, which Episodes checks.
func (d Data) Steps() int {
	if d.Reader != nil {
		return d.Reader.Steps()
	}
	return d.Dataset.Steps()
}

// Episodes goes through them in order, and stops after an error.
func (d Data) Episodes(ctx context.Context) iter.Seq2[*episode.Episode, error] {
	return func(yield func(*episode.Episode, error) bool) {
		steps := 0
		for i := range d.Len() {
			e, err := d.episode(ctx, i)
			if !yield(e, err) || err != nil {
				return
			}
			steps += e.Len()
		}
		if steps != d.Steps() {
			yield(nil, fault.Inputf("%s: its metadata.json counts %d steps, and its %d episodes have %d; restore the dataset from a copy, or make it again",
				d.Name, d.Steps(), d.Len(), steps))
		}
	}
}

func (d Data) episode(ctx context.Context, i int) (*episode.Episode, error) {
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case d.Reader != nil:
		return d.Reader.Episode(i)
	}
	return d.Dataset.Episodes[i], nil
}
