package batch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
)

// place is a file's identity on a disk that may not tell capitals apart.
func place(path string) string { return strings.ToLower(resolved(path)) }

// nameOutputs gives each item NAME.opt.o or NAME.opt.onnx: beside its input, or in a folder that mirrors the
// inputs' own. A name that an input, an object of the build or an earlier item has gets a number.
func (b *batch) nameOutputs(folder string) {
	taken, recipes, root := names{}, names{}, b.commonFolder()
	for _, path := range b.untouchable() {
		taken[place(path)] = true
	}
	for _, it := range b.items {
		beside, mirrored := it.stems(root)
		extension, stem := ".opt.o", beside
		if it.model {
			extension = ".opt.onnx"
		}
		if folder != "" {
			stem = filepath.Join(folder, mirrored)
		}
		o := &it.options
		o.Output = taken.claim(stem, extension, place)
		if it.entry == nil { // a recipe's name does not depend on -o, which a replay may change
			recipe := recipes.claim(mirrored, extension+".json", strings.ToLower)
			o.Recipe, o.SaveRecipe = within(b.Each.Recipe, recipe), within(b.Each.SaveRecipe, recipe)
		}
	}
	b.summary.Output = folder
}

// names holds the identities of the files that are spoken for.
type names map[string]bool

func (taken names) claim(stem, extension string, identity func(string) string) string {
	name := stem + extension
	for n := 2; taken[identity(name)]; n++ {
		name = stem + "-" + strconv.Itoa(n) + extension
	}
	taken[identity(name)] = true
	return name
}

// untouchable lists the inputs, and the sources and products of a database's entries, skipped or not.
func (b *batch) untouchable() []string {
	paths := slices.Concat(b.Inputs, b.ofBuild)
	for _, it := range b.items {
		paths = append(paths, it.options.Input, it.row.Replaces)
	}
	return paths
}

func within(folder, name string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, name)
}

// stems returns the input's path without its extension: as it was given, and from root.
func (it *item) stems(root string) (given, fromRoot string) {
	input := it.options.Input
	if name, ok := strings.CutPrefix(input, guard.ZooPrefix); ok {
		return filepath.Base(name), filepath.Base(name)
	}
	if extension := filepath.Ext(input); !it.model || strings.EqualFold(extension, ".onnx") {
		input = strings.TrimSuffix(input, extension)
	}
	dir, name := filepath.Split(input)
	absolute, _ := filepath.Abs(dir) // without a working folder no input can be read either
	if below, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(below) {
		name = filepath.Join(below, name)
	}
	return input, name
}

// commonFolder is the deepest folder that holds every input that is a file.
func (b *batch) commonFolder() (root string) {
	for _, it := range b.items {
		if strings.HasPrefix(it.options.Input, guard.ZooPrefix) {
			continue
		}
		dir, _ := filepath.Abs(filepath.Dir(it.options.Input))
		if root == "" {
			root = dir
		}
		for root != filepath.Dir(root) && !holds(root, dir) {
			root = filepath.Dir(root)
		}
	}
	return root
}

func holds(folder, path string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// makeFolders creates those of the outputs. tidy removes the ones that have stayed empty.
func (b *batch) makeFolders() (tidy func(), err error) {
	var made []string
	tidy = func() {
		for _, dir := range slices.Backward(made) {
			_ = os.Remove(dir) // which fails unless it is empty
		}
	}
	var create func(dir string) error
	create = func(dir string) error {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return nil
		} else if err == nil {
			return fault.Inputf("%s: is a file, and the outputs of several inputs need a folder; name one", dir)
		} else if dir != filepath.Dir(dir) {
			if err := create(filepath.Dir(dir)); err != nil {
				return err
			}
		}
		if err := os.Mkdir(dir, 0o777); err != nil {
			return fault.Inputf("%s: the folder cannot be made: %w; choose another", dir, atomicfile.Cause(err))
		}
		made = append(made, dir)
		return nil
	}
	for _, folder := range []string{b.summary.Output, b.Each.SaveRecipe} {
		if _, err := os.Stat(folder); err != nil && b.book == nil && slices.Contains([]string{".o", ".onnx", ".json"}, filepath.Ext(folder)) {
			return tidy, fault.Inputf("%s: this is named like a file, and several inputs need a folder; name one", folder)
		}
	}
	for _, it := range b.items {
		for _, path := range []string{it.options.Output, it.options.SaveRecipe} {
			if it.err == nil && path != "" {
				if err := create(filepath.Dir(path)); err != nil {
					return tidy, err
				}
			}
		}
	}
	return tidy, nil
}

// checkCompanions refuses a report or a recipes file that cannot be written, or is another file of the run.
func (b *batch) checkCompanions() error {
	inputs := slices.Concat(b.untouchable(), b.Each.ONNX.Rules, b.Each.ONNX.CustomOps, []string{b.Each.ONNX.Inputs, b.Each.Policy})
	outputs := map[string]bool{}
	for _, it := range b.items {
		inputs = append(inputs, it.options.Recipe)
		outputs[place(it.options.Output)], outputs[place(it.options.SaveRecipe)] = true, true
	}
	companions := []string{b.Each.Report}
	if b.book != nil {
		companions = append(companions, b.book.path)
	}
	for _, path := range companions {
		if path == "" {
			continue
		}
		if err := atomicfile.Check(path, inputs...); err != nil {
			return err
		}
		if outputs[place(path)] {
			return fault.Inputf("%s: two outputs would be written to this file; give each a name of its own", path)
		}
		outputs[place(path)] = true
	}
	return nil
}
