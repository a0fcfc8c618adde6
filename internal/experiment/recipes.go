package experiment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/report"
)

const recipePrefix = "episode-"

// prepareRecipes makes the folder, and refuses one whose recipes would be replaced.
func (p Play) prepareRecipes(st *stage) error {
	if p.Recipes == "" {
		return nil
	}
	if !slices.ContainsFunc(st.first.Spec().Observations, func(s env.Space) bool { return s.Name == rollout.RecipeObservation }) {
		return fault.Inputf("--recipes: the moves of %s make no recipe; those of onnx-v0 and llvm-size-v0 do, and `burnish collect` logs any episodes", st.Env)
	}
	err := os.MkdirAll(p.Recipes, 0o755)
	var files []os.DirEntry
	if err == nil {
		files, err = os.ReadDir(p.Recipes)
	}
	if err != nil {
		return fault.Inputf("--recipes %s: %w; name a folder that can be written", p.Recipes, atomicfile.Cause(err))
	}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), recipePrefix) {
			return fault.Inputf("--recipes %s: holds %s of an earlier run; choose another folder, or empty this one", p.Recipes, file.Name())
		}
	}
	return atomicfile.Check(p.recipePath(0))
}

func (p Play) recipePath(episode int) string {
	return filepath.Join(p.Recipes, fmt.Sprintf("%s%04d.json", recipePrefix, episode))
}

// saveRecipe writes that of the next episode of r.
func (p Play) saveRecipe(t rollout.Trail, r *report.Evaluation) error {
	if p.Recipes == "" {
		return nil
	}
	path := p.recipePath(len(r.Returns))
	if err := atomicfile.WriteBytes(path, []byte(t.Recipe)); err != nil {
		return err
	}
	r.Recipes = append(r.Recipes, report.EpisodeRecipe{Path: path, Start: report.Reached(t.Start), Best: report.Reached(t.Best), End: report.Reached(t.End)})
	return nil
}
