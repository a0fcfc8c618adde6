package batch

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/cc"
	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// saveEvery bounds what a killed run loses. The whole file is written each time.
const saveEvery = 15 * time.Second

// recipeBook fills a build's recipes file. A nil one has nothing to save.
type recipeBook struct {
	path string
	// earlier is what the file held at the start.
	earlier map[recipes.Key]recipes.Recipe

	mu      sync.Mutex
	pending []recipes.Recipe
	written int
	last    time.Time
}

// openBook refuses a file that is damaged or newer before any search.
func openBook(path string) (*recipeBook, error) {
	k := &recipeBook{path: path, earlier: map[recipes.Key]recipes.Recipe{}, last: time.Now()}
	f, err := recipes.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return k, nil
	} else if err != nil {
		return nil, err
	}
	for _, r := range f.Recipes {
		k.earlier[r.Key] = r
	}
	return k, nil
}

// hasBetter reports whether a longer search, or one that knew the link, has left a recipe that still fits the source.
func (k *recipeBook) hasBetter(ctx context.Context, o size.Options, r recipes.Recipe) bool {
	old, found := k.earlier[r.Key]
	if !found || old.Limits != r.Limits || !old.Linked && old.After >= r.After {
		return false
	}
	_, _, err := shrink.Rebuild(ctx, o, old.Moves, old.Fingerprint)
	return err == nil
}

func (k *recipeBook) add(ctx context.Context, r recipes.Recipe) {
	k.mu.Lock()
	k.pending = append(k.pending, r)
	due := time.Since(k.last) > saveEvery
	k.mu.Unlock()
	if due {
		_ = k.flush(ctx) // the last flush tries again, and reports
	}
}

func (k *recipeBook) flush(ctx context.Context) error {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.last = time.Now(); len(k.pending) == 0 {
		return nil
	}
	err := cc.SaveRecipes(ctx, k.path, k.pending)
	if err == nil {
		k.written, k.pending = k.written+len(k.pending), nil
	}
	return err
}

func (k *recipeBook) saved() *report.SavedRecipes {
	if k == nil {
		return nil
	}
	return &report.SavedRecipes{Path: k.path, Count: k.written}
}
