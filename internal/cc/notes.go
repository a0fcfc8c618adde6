package cc

import (
	"fmt"
	"os"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// compileNote is what a compile for full LTO tells the link, whose command line need not repeat it.
type compileNote struct {
	Level string
	// Frames is true if it asked for frame pointers. On bare Arm and RISC-V a search
	// drops them otherwise, and the bitcode looks the same either way.
	Frames bool
}

const keepFrames = "-fno-omit-frame-pointer"

func asksForFrames(c *argv.Call) bool {
	return c.Last("-fomit-frame-pointer "+keepFrames) == keepFrames || c.Has("-mframe-chain* -mno-omit-leaf-frame-pointer")
}

// noteCompile also notes a preprocessor's run, which is all that burnish sees of a compile that ccache answers.
func (c *call) noteCompile() {
	if c.LTO() == "full" && c.compiler.clang != nil {
		for _, source := range c.Sources() {
			c.store.put(compileNote{c.Level(), asksForFrames(c.Call)}, compiles, digest(c.project.root), digest(c.project.dir, source.Value(), c.Output))
		}
	}
}

// seenCompiles returns the notes of the project, whichever of its images they went into.
func (c *call) seenCompiles() (notes []compileNote) {
	entries, _ := os.ReadDir(c.store.path(compiles, digest(c.project.root)))
	for _, entry := range entries {
		var note compileNote
		if c.store.get(&note, compiles, digest(c.project.root), entry.Name()) {
			notes = append(notes, note)
		}
	}
	return notes
}

// unsearchedLevel spares a project that is built for speed a second link, in which burnish would find that out.
func (c *call) unsearchedLevel() error {
	notes := c.seenCompiles()
	if len(notes) == 0 || slices.ContainsFunc(notes, func(n compileNote) bool { return slices.Contains(c.settings.Levels, n.Level) }) {
		return nil
	}
	return passed{reason: fmt.Sprintf(reasonLevelForm, notes[0].Level)}
}
