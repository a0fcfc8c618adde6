package corpus

import (
	"math/rand/v2"
	"path/filepath"

	lru "github.com/hashicorp/golang-lru/v2"
)

const listedDatasets = 32

// Chooser finds the programs of an environment's episodes. It is safe for concurrent use.
type Chooser struct {
	flags []string
	// datasets are listed once, since one may have a million programs.
	datasets *lru.Cache[string, *Dataset]
}

// NewChooser takes the flags that are added when a source is compiled, unless its URI has flags.
func NewChooser(flags []string) *Chooser {
	datasets, _ := lru.New[string, *Dataset](listedDatasets) // only a size below 1 is an error
	return &Chooser{flags, datasets}
}

// Choose returns the program that a task names. If that is a dataset, the seed draws one of its programs.
func (c *Chooser) Choose(task string, seed uint64) (*Program, error) {
	if task == "" || !IsDataset(task) {
		if HasFlags(task) { // an episode's own task holds them already
			return Open(task)
		}
		return Open(task, c.flags...)
	}
	key, err := filepath.Abs(task) // a relative name means another folder after a change of directory
	if err != nil {
		return nil, err
	}
	d, listed := c.datasets.Get(key)
	if !listed {
		if d, err = OpenDataset(task, c.flags...); err != nil {
			return nil, err
		}
		c.datasets.Add(key, d)
	}
	return d.Random(rand.New(rand.NewPCG(seed, 0)))
}
