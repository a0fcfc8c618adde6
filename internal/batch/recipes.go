package batch

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/cc"
	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/report"
)

// saveEvery bounds what a killed run loses. The whole file is written each time.
const saveEvery = 15 * time.Second

// recipeBook fills a build's recipes file. A nil one has nothing to save.
type recipeBook struct {
	path string

	mu      sync.Mutex
	pending []recipes.Recipe
	written int
	last    time.Time
}

// openBook refuses a file that is damaged or newer before any search.
func openBook(path string) (*recipeBook, error) {
	if _, err := recipes.Read(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &recipeBook{path: path, last: time.Now()}, nil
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
