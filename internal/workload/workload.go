// Package workload carries an ONNX model across to the accelerator model: it settles the
// sizes of the inputs, and turns operators into layers. It runs no model, and needs no runtime.
package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
)

const zooPrefix = "zoo:"

// Model is a workload, with what was assumed and left out in making it.
type Model struct {
	*accel.Workload
	// Source is a path or zoo:NAME, and Files all that was read for it.
	Source string
	Files  []string
	// Sizes gives the inputs as --shape takes them. Guessed is set if burnish chose any.
	Sizes   string
	Guessed bool
	// Skipped counts the operators that are not modelled, and Unsized those whose sizes
	// could not be worked out. Neither takes any time in the estimate.
	Skipped, Unsized map[string]int
	// Notes tells how branches and loops were counted.
	Notes []string
}

// Warnings says in sentences what the estimate assumes or lacks.
func (m *Model) Warnings() (lines []string) {
	if m.Guessed {
		lines = append(lines, "sized for "+m.Sizes+"; --shape chooses another size")
	}
	if len(m.Skipped) > 0 {
		lines = append(lines, "not modelled, so left out: "+tally(m.Skipped))
	}
	if len(m.Unsized) > 0 {
		lines = append(lines, "of unknown size, so left out: "+tally(m.Unsized))
	}
	return append(lines, m.Notes...)
}

func tally(counts map[string]int) string {
	var parts []string
	for _, op := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d × %s", counts[op], op))
	}
	return strings.Join(parts, ", ")
}

// Name is what a log calls a model: the zoo's name, or the file's without its extension.
func Name(source string) string {
	if name, ok := strings.CutPrefix(source, zooPrefix); ok {
		return name
	}
	name := filepath.Base(source)
	if ext := filepath.Ext(name); strings.EqualFold(ext, ".onnx") && ext != name {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// names tells files of one name apart by their paths, as exporters call every model model.onnx.
func names(sources []string) ([]string, error) {
	uses := map[string]int{}
	for _, source := range sources {
		uses[Name(source)]++
	}
	var all []string
	for _, source := range sources {
		name := Name(source)
		if uses[name] > 1 {
			name = filepath.ToSlash(filepath.Clean(source))
		}
		if slices.Contains(all, name) {
			return nil, fault.Inputf("%s is given twice; name each model once", source)
		}
		all = append(all, name)
	}
	return all, nil
}

// Load reads models, which are files or zoo:NAME. A shape, NAME=1x3x224x224, applies to
// every model that has such an input, and APPLICATION:NAME=1x3x224x224 to one.
func Load(ctx context.Context, sources, shapes []string) ([]*Model, error) {
	all, err := names(sources)
	if err != nil {
		return nil, err
	}
	flags := shapeFlags{texts: shapes, applications: all, used: map[string]bool{}}
	var models []*Model
	for i, source := range sources {
		m, err := load(ctx, source, all[i], &flags)
		if err != nil {
			return nil, err
		}
		models = append(models, m)
	}
	return models, flags.unused()
}

func load(ctx context.Context, source, name string, flags *shapeFlags) (*Model, error) {
	m := &Model{Source: source}
	var network *graph.Model
	if built, ok := strings.CutPrefix(source, zooPrefix); ok {
		var err error
		if network, err = zoo.Build(built); err != nil {
			return nil, err
		}
	} else {
		file, err := modelfile.Load(source)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		network, m.Files = file.Model, file.Paths()
	}
	shapes, err := flags.of(name, network.Graph.Required())
	if err == nil {
		err = m.read(ctx, name, network, shapes)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fault.Inputf("%s: %w", source, err)
	}
	return m, nil
}

func (m *Model) read(ctx context.Context, name string, network *graph.Model, shapes []string) error {
	// With no rules, this inlines local functions and drops what no output needs.
	network, _, err := rewrite.NewEngine(network, nil).Tidy(ctx, network, rewrite.Exact)
	if err != nil {
		return err
	}
	found, sizes, err := trace(ctx, network, shapes)
	if err != nil {
		return err
	}
	var parts []string
	for _, p := range network.Graph.Required() {
		if dims, ok := sizes[p.Name]; ok {
			parts = append(parts, p.Name+"="+graph.FixedShape(dims...).String())
			_, fixed := p.Shape.Sizes()
			m.Guessed = m.Guessed || !fixed && !slices.ContainsFunc(shapes, func(s string) bool { return sets(s, p) })
		}
	}
	m.Workload, m.Sizes = accel.NewWorkload(name, found.layers), strings.Join(parts, " ")
	m.Skipped, m.Unsized, m.Notes = found.skipped, found.unsized, found.notes()
	if m.MultiplyAdds == 0 {
		advice := "the accelerator needs a network that has one"
		if len(m.Unsized) > 0 {
			advice = "check the sizes of its inputs, which --shape sets"
		}
		return fmt.Errorf("found no convolution or matrix product at %s; %s", m.Sizes, strings.Join(append((&Model{Skipped: m.Skipped, Unsized: m.Unsized}).Warnings(), advice), "; "))
	}
	if max(m.MultiplyAdds, m.Activations) > mostWork {
		return fmt.Errorf("one run at %s takes more than %g operations; check its sizes and the lengths of its loops", m.Sizes, mostWork)
	}
	return nil
}

// mostWork is centuries on any chip, and far below what overflows a float.
const mostWork = 1e24

var errUnsized = errors.New("a product has no size")

// trace tries the sizes that optimize would, and takes the first at which every product has
// a size. If there is none, or the user has given any, it takes the very first.
func trace(ctx context.Context, network *graph.Model, shapes []string) (found *program, sizes map[string][]int64, err error) {
	// The planner's limit on trials bounds the search, and one on time would make it vary.
	planner, err := feed.New(network, feed.Options{Shapes: shapes, Patience: math.MaxInt64})
	if err != nil {
		return nil, nil, err
	}
	settled := false
	// It fails if no size settles, and the first then stands.
	_, _ = planner.Plan(ctx, func(inputs feed.Feed) error {
		if settled {
			return nil
		}
		p := lower(network, feed.Dims(inputs))
		if settled = !p.lostProduct || len(shapes) > 0; settled || found == nil {
			found, sizes = p, feed.Dims(inputs)
		}
		if !settled {
			return errUnsized
		}
		return nil
	})
	if found == nil {
		return nil, nil, errors.New("its inputs are too large, at more than 2 GiB; export it with a smaller batch, or give one with --shape")
	}
	return found, sizes, nil
}
