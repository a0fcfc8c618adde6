package batch

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/compdb"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// plan lists the items and names their outputs. It refuses what is wrong with the whole call, and writes nothing.
func (b *batch) plan(ctx context.Context) error {
	database := slices.IndexFunc(b.Inputs, compdb.Is)
	if database >= 0 && len(b.Inputs) > 1 {
		return fault.Inputf("%s: a compilation database is a batch of its own; give it alone", b.Inputs[database])
	}
	flags, err := argv.Expand(b.Each.LLVM.Flags)
	if err != nil {
		return fault.Inputf("%w", err)
	}
	for _, a := range argv.Parse(flags).Args {
		if a.Kind == argv.Input || a.Kind == argv.Output || a.Is("-MF* -MT* -MQ* -Wp,-M*") {
			return fault.Inputf("%s, among the compiler's flags, names one file, and these flags are for every input; put inputs and -o before the --", strings.Join(a.Words, " "))
		}
	}
	if database >= 0 {
		err = b.planDatabase(ctx, b.Inputs[0], flags)
	} else {
		err = b.planFiles(ctx, flags)
	}
	if err != nil {
		return err
	}
	hasModel := slices.ContainsFunc(b.items, func(it *item) bool { return it.model })
	switch {
	case !hasModel && !reflect.ValueOf(b.Each.ONNX).IsZero():
		return fault.Inputf("a flag for ONNX models was given, and no input is one; leave it out")
	case b.clang == nil && (len(flags) > 0 || !reflect.DeepEqual(b.Each.LLVM, burnish.LLVMOptions{Flags: b.Each.LLVM.Flags})):
		return fault.Inputf("a flag for C, C++ and LLVM IR was given, and every input is read as an ONNX model; leave it out, or name the language, as in `-- -x c`")
	}
	return nil
}

// newItem takes from the options what an input of one target has a use for.
func (b *batch) newItem(input string, model bool) *item {
	it := &item{options: b.Each, model: model}
	o := &it.options
	o.Input, o.Output, o.Report, o.Recipe, o.SaveRecipe, o.Progress = input, "", "", "", "", nil
	if model {
		o.LLVM = burnish.LLVMOptions{}
	} else {
		o.ONNX = burnish.ONNXOptions{}
	}
	if info, err := os.Stat(input); err == nil {
		it.weight = info.Size()
	} else if !strings.HasPrefix(input, guard.ZooPrefix) { // said at once, and not when its turn comes
		it.err = fault.Unreadable(input, err)
	}
	b.items = append(b.items, it)
	return it
}

func (b *batch) planFiles(ctx context.Context, flags []string) (err error) {
	seen := map[string]bool{}
	for _, input := range b.Inputs {
		if path := resolved(input); seen[path] {
			b.summary.Skip("named twice", input)
		} else {
			seen[path] = true
			b.newItem(input, isModel(input, flags))
		}
	}
	if last := b.items[len(b.items)-1]; len(b.Inputs) == 2 && last.err != nil {
		last.err = fault.Inputf("%w, or put -o before it if it is the output", last.err)
	}
	if slices.ContainsFunc(b.items, func(it *item) bool { return !it.model }) {
		if b.clang, err = toolchain.Find(ctx, b.Each.LLVM.Clang); err != nil {
			return err
		}
	}
	if info, err := os.Stat(b.Each.Recipe); b.Each.Recipe != "" && (err != nil || !info.IsDir()) {
		return fault.Inputf("--recipe %s: with several inputs, name the folder that --save-recipe wrote", b.Each.Recipe)
	}
	b.nameOutputs(b.Each.Output)
	return nil
}

// isModel tells the inputs apart as burnish.Optimize does, but a -x is not meant for what is plainly a model.
func isModel(input string, flags []string) bool {
	if strings.HasPrefix(input, guard.ZooPrefix) || strings.EqualFold(filepath.Ext(input), ".onnx") {
		return true
	}
	source := argv.Parse([]string{"input" + filepath.Ext(input)}).Args[0]
	return !source.IsC() && source.Language != "ir" && !namesLanguage(flags)
}

func namesLanguage(flags []string) bool { return len(argv.Parse(flags).Of(argv.Language)) > 0 }

// resolved is a path that is absolute, and has no link in the part of it that exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path) // without a working folder no input can be read either
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	} else if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolved(dir), filepath.Base(path))
	}
	return path
}
