package cc

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// writeSideFiles writes what clang would put beside the object.
func (u *unit) writeSideFiles() error {
	if err := u.writeStackFile(); err != nil {
		return err
	}
	rule, err := os.ReadFile(u.scratch + ".d")
	if u.depfile == "" || err != nil && u.record.How == build.Passed { // clang writes none for plain assembly
		return nil
	} else if err != nil {
		return err
	}
	return atomicfile.WriteBytes(u.depfile, argv.AddPrerequisites(rule, u.prerequisites(u.options.Input)))
}

// ownFiles lists burnish's files on which an object depends.
func (c *call) ownFiles() []string {
	return slices.DeleteFunc([]string{c.settings.Recipes, c.settings.File}, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// prerequisites spells ownFiles for a dependency file: from the working folder, if the build names its own file so.
// The checkout's path may hold what Make or Ninja cannot read there, such as a colon or a quote.
func (c *call) prerequisites(like string) []string {
	files := c.ownFiles()
	for i, file := range files {
		if rel, err := filepath.Rel(c.project.dir, c.project.abs(file)); err == nil && !filepath.IsAbs(like) {
			files[i] = filepath.ToSlash(rel)
		}
	}
	return files
}

// listFrames returns the options that -fstack-usage stands for, with a file in the scratch folder.
// They suit a step that generates code once, and not a search, whose candidates would all write that file.
func (u *unit) listFrames() []string {
	if u.stackFile == "" {
		return nil
	}
	_ = os.Remove(u.scratch + ".su") // that of a recipe which did not fit
	return []string{"-Xclang", "-stack-usage-file", "-Xclang", u.scratch + ".su"}
}

// measureFrames builds an object from a search or the cache once more, to list its own frames.
func (u *unit) measureFrames(ctx context.Context) error {
	if u.stackFile == "" || u.made == nil || u.source.changed() {
		return nil
	}
	if _, _, err := u.rebuild(ctx, *u.made); err != nil {
		return fmt.Errorf("listing its stack frames: %w", err)
	}
	return nil
}

func (u *unit) writeStackFile() error {
	listed, err := os.ReadFile(u.scratch + ".su")
	if u.stackFile == "" || err != nil { // clang writes none for a source without functions
		return nil
	}
	var text []byte
	for line := range bytes.Lines(listed) {
		// A function without debug information is listed under its module's name.
		for _, piped := range []string{"-:", "<stdin>:"} {
			if rest, ok := bytes.CutPrefix(line, []byte(piped)); ok {
				line = append([]byte(u.options.Input+":"), rest...)
			}
		}
		text = append(text, line...)
	}
	return atomicfile.WriteBytes(u.stackFile, text)
}
