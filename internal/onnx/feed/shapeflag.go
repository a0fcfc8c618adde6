package feed

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxBytes bounds one feed, which the worker holds a second copy of.
const maxBytes = 2 << 30

// sizes gives the dimensions of inputs by name.
type sizes map[string][]int64

func (s sizes) equal(o sizes) bool { return maps.EqualFunc(s, o, slices.Equal) }

// byteSize is a float, which absurd dimensions do not overflow.
func byteSize(typ tensor.Type, dims []int64) float64 {
	size := float64(typ.Bits()) / 8
	if typ == tensor.String {
		size = 16
	}
	for _, d := range dims {
		size *= float64(max(d, 1))
	}
	return size
}

func (p *Planner) affordable(s sizes) bool {
	total := 0.0
	for _, in := range p.inputs {
		total += byteSize(in.Type, s[in.Name])
	}
	return total <= maxBytes
}

// parseShapes groups the flags: the second that names an input belongs to the second size.
func parseShapes(flags []string, inputs []graph.Port) (given []sizes, err error) {
	count := map[string]int{}
	for _, flag := range flags {
		name, dims, err := parseShape(flag, inputs)
		if err != nil {
			return nil, fault.Inputf("--shape %q: %w; %s", flag, err, listInputs(inputs))
		}
		if count[name] == len(given) {
			given = append(given, sizes{})
		}
		given[count[name]][name] = dims
		count[name]++
	}
	return given, nil
}

func parseShape(flag string, inputs []graph.Port) (name string, dims []int64, err error) {
	text := flag
	if at := strings.LastIndex(flag, "="); at >= 0 {
		name, text = flag[:at], flag[at+1:]
	} else if len(inputs) == 1 {
		name = inputs[0].Name
	} else {
		return "", nil, errors.New("it names no input; write NAME=1x3x224x224")
	}
	i := slices.IndexFunc(inputs, func(p graph.Port) bool { return p.Name == name })
	if i < 0 {
		i = slices.IndexFunc(inputs, func(p graph.Port) bool { return p.Name == strings.TrimSpace(name) })
	}
	if i < 0 {
		return "", nil, fmt.Errorf("the model has no input %q", name)
	}
	port := inputs[i]
	if dims, err = parseDims(text); err != nil {
		return "", nil, err
	}
	if port.Type == tensor.Undefined {
		return "", nil, fmt.Errorf("input %q is not a tensor", name)
	}
	if err := fits(port, dims); err != nil {
		return "", nil, err
	}
	if size := byteSize(port.Type, dims); size > maxBytes {
		return "", nil, fmt.Errorf("that input would take %.1f GiB, and the limit is %d GiB", size/(1<<30), maxBytes>>30)
	}
	return port.Name, dims, nil
}

// parseDims takes 1x3x224x224, and the ways in which Python prints a shape.
func parseDims(text string) ([]int64, error) {
	text = strings.TrimSuffix(strings.Trim(text, " []()"), ",")
	dims := []int64{}
	if text == "" || text == "scalar" {
		return dims, nil
	}
	for part := range strings.SplitSeq(strings.NewReplacer("X", "x", "×", "x", ",", "x").Replace(text), "x") {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 64)
		if errors.Is(err, strconv.ErrRange) {
			return nil, fmt.Errorf("%s is absurdly large", strings.TrimSpace(part))
		} else if err != nil || n < 0 {
			return nil, fmt.Errorf("%q is not a size; write NAME=1x3x224x224 with a number for every dimension", part)
		}
		dims = append(dims, n)
	}
	return dims, nil
}

// fits compares dimensions with those that an input declares.
func fits(port graph.Port, dims []int64) error {
	if port.Shape != nil && len(dims) != len(port.Shape) {
		return fmt.Errorf("input %q has %d dimensions, not %d", port.Name, len(port.Shape), len(dims))
	}
	for axis, d := range port.Shape {
		if d.Known() && d.N != dims[axis] {
			return fmt.Errorf("axis %d of input %q is fixed at %d, not %d", axis, port.Name, d.N, dims[axis])
		}
		// Only a cache of earlier steps is ever empty in earnest.
		if dims[axis] == 0 && !d.Known() && !hasWord(port.Name+" "+d.Sym, "past", "cache") {
			return fmt.Errorf("axis %d of input %q is 0, which leaves nothing to compute", axis, port.Name)
		}
	}
	return nil
}

func listInputs(inputs []graph.Port) string {
	const most = 12
	if len(inputs) == 0 {
		return "the model has no inputs"
	}
	var parts []string
	for _, p := range inputs[:min(len(inputs), most)] {
		parts = append(parts, fmt.Sprintf("%q (%s, %s)", p.Name, p.Type, plain(spaced(p.Shape))))
	}
	if len(inputs) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(inputs)-most))
	}
	return "the model's inputs are " + strings.Join(parts, ", ")
}

// spaced keeps the names of dimensions apart from the x between them.
func spaced(shape graph.Shape) string {
	if len(shape) == 0 {
		return shape.String()
	}
	dims := make([]string, len(shape))
	for i, d := range shape {
		dims[i] = d.String()
	}
	return strings.Join(dims, " x ")
}
