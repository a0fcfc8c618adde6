package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// shapeFlags deals the values of --shape to the models.
type shapeFlags struct {
	texts, applications []string
	used                map[string]bool
	inputs              []string // of the models so far
}

// sets reports whether a shape is for an input. One without a name is for any.
func sets(shape string, p graph.Port) bool {
	at := strings.LastIndex(shape, "=")
	return at < 0 || shape[:at] == p.Name || strings.TrimSpace(shape[:at]) == p.Name
}

// of returns the shapes for one model, as the planner takes them.
func (f *shapeFlags) of(application string, inputs []graph.Port) (shapes []string, err error) {
	fits := func(shape string) bool {
		return slices.ContainsFunc(inputs, func(p graph.Port) bool { return sets(shape, p) })
	}
	for _, text := range f.texts {
		shape, own := strings.CutPrefix(text, application+":")
		scoped := slices.ContainsFunc(f.applications, func(name string) bool { return strings.HasPrefix(text, name+":") })
		switch {
		// An input's own name may have a colon, as TensorFlow's do.
		case fits(text) && (!scoped || strings.Contains(text, "=")):
			shape = text
		case len(f.applications) > 1 && (!own || !fits(shape)):
			continue
		}
		shapes, f.used[text] = append(shapes, shape), true
	}
	for _, p := range inputs {
		f.inputs = append(f.inputs, p.Name)
		if same := slices.DeleteFunc(slices.Clone(shapes), func(s string) bool { return !sets(s, p) }); len(same) > 1 {
			return nil, fmt.Errorf("--shape gives input %q two sizes, and a workload has one; APPLICATION:NAME=1x3x224x224 sizes one model's input", p.Name)
		}
	}
	return shapes, nil
}

func (f *shapeFlags) unused() error {
	for _, text := range f.texts {
		if !f.used[text] {
			slices.Sort(f.inputs)
			return fault.Inputf("--shape %q: no model has that input; their inputs are %q", text, slices.Compact(f.inputs))
		}
	}
	return nil
}
