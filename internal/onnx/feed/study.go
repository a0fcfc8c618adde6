package feed

import (
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A kind is what an input's name says that its values mean.
type kind int

const (
	data kind = iota
	mask
	length
	position
	segment
	factor
	sampleRate
)

// input is a required tensor input and what its consumers reveal about it.
type input struct {
	graph.Port
	kind kind

	minRank int
	needed  map[int]int64 // sizes that a weight dictates, by axis; negative axes count from the end
	table   int64         // the rows of the smallest table that it indexes, or 0
	numbers []float64     // the categories that it is matched against
	words   []string

	steers   bool      // its values reach the condition of an If
	equals   []float64 // the constants in such conditions
	borders  []float64
	compared []float64 // the constants that it is tested for equality with anywhere
}

func kindOf(p graph.Port) kind {
	switch {
	case hasWord(p.Name, "mask") && (len(p.Shape) <= 3 || !p.Type.IsFloat()):
		return mask
	case p.Type.IsFloat() && len(p.Shape) <= 2 && hasWord(p.Name, "scale", "scales", "speed", "temperature", "ratio", "penalty"):
		return factor
	case !p.Type.IsInt():
		return data
	case hasWord(p.Name, "sr", "rate", "samplerate"):
		return sampleRate
	case len(p.Shape) <= 1 && hasWord(p.Name, "len", "lens", "length", "lengths", "seqlens"):
		return length
	case hasWord(p.Name, "position", "positions"):
		return position
	case hasWord(p.Name, "type", "segment"):
		return segment
	}
	return data
}

// index looks values up by name across all nested graphs. Where two branches
// use one name it mixes them up, which at worst costs a trial.
type index struct {
	readers   map[string][]*graph.Node
	producers map[string][]*graph.Node
	weights   map[string]*tensor.Tensor
}

func (p *Planner) study(main *graph.Graph) {
	x := index{map[string][]*graph.Node{}, map[string][]*graph.Node{}, map[string]*tensor.Tensor{}}
	var conditions []string
	for g := range main.Graphs() {
		for _, w := range g.Initializers {
			x.weights[w.Name] = w.Tensor
		}
		for _, n := range g.Nodes {
			for _, name := range n.Inputs {
				x.readers[name] = append(x.readers[name], n)
			}
			for _, name := range n.Outputs {
				x.producers[name] = append(x.producers[name], n)
			}
			if n.Is("If") {
				conditions = append(conditions, n.Input(0))
			}
		}
	}
	byName := map[string]*input{}
	for _, port := range main.Required() {
		// A sequence or a map is left out, and the runtime says whether it was optional.
		if port.Type != tensor.Undefined {
			in := &input{Port: port, kind: kindOf(port), needed: map[int]int64{}}
			x.dictatedSizes(in)
			if !in.Type.IsFloat() {
				x.follow(in, in.Name, map[string]bool{})
			}
			p.inputs, byName[in.Name] = append(p.inputs, in), in
		}
	}
	for _, name := range unique(conditions) {
		p.traceCondition(x, name, byName)
	}
	p.sizeLimits = unique(p.sizeLimits)
}

// constant looks through the operators that keep a weight's element count and order.
func (x index) constant(name string) *tensor.Tensor {
	for range 8 {
		if t := x.weights[name]; t != nil || len(x.producers[name]) == 0 {
			return t
		}
		switch n := x.producers[name][0]; {
		case n.Is("Constant"):
			return n.Constant()
		case n.Is("Identity", "Cast", "CastLike", "DequantizeLinear"):
			name = n.Input(0)
		default:
			return nil
		}
	}
	return nil
}

// numbers returns the elements of a short numeric constant.
func (x index) numbers(name string) []float64 {
	if t := x.constant(name); t != nil && t.Type.Numeric() && t.Len() <= 1024 {
		return t.Floats()
	}
	return nil
}

func (x index) dictatedSizes(in *input) {
	for _, n := range x.readers[in.Name] {
		switch w := x.constant(n.Input(1)); {
		case w == nil || w.Rank() < 2 || n.Input(0) != in.Name:
		case n.Is("Conv"):
			in.minRank, in.needed[1] = w.Rank(), w.Dims[1]*max(n.Int("group", 1), 1)
		case n.Is("MatMul"):
			in.minRank, in.needed[-1] = 1, w.Dims[w.Rank()-2]
		case n.Is("Gemm") && n.Int("transA", 0) == 0:
			in.minRank, in.needed[-1] = 2, w.Dims[n.Int("transB", 0)&1]
		}
	}
}

// follow notes what is done with an input's values, under whatever shape and type.
func (x index) follow(in *input, name string, seen map[string]bool) {
	if seen[name] || name == "" {
		return
	}
	seen[name] = true
	rows := func(table string, axis int64) {
		if t := x.constant(table); t != nil && t.Rank() > 0 {
			rank := int64(t.Rank())
			in.limit(t.Dims[(axis%rank+rank)%rank])
		}
	}
	for _, n := range x.readers[name] {
		first := n.Input(0) == name
		switch {
		case n.Is("Gather", "GatherElements") && !first:
			rows(n.Input(0), n.Int("axis", 0))
		case n.Op == "GatherBlockQuantized" && !first:
			rows(n.Input(0), n.Int("gather_axis", 0))
		case n.Op == "EmbedLayerNormalization" && slices.Index(n.Inputs, name) < 2:
			rows(n.Input(2+2*slices.Index(n.Inputs, name)), 0)
		case n.Is("OneHot") && first:
			if depth := x.numbers(n.Input(1)); len(depth) == 1 {
				in.limit(int64(depth[0]))
			}
		case n.Is("Equal"):
			for _, operand := range n.Inputs {
				in.compared = append(in.compared, x.numbers(operand)...)
				if t := x.constant(operand); t != nil && t.Type == tensor.String {
					in.words = append(in.words, t.Strings...)
				}
			}
		case n.Domain == "ai.onnx.ml" && n.Op != "ArrayFeatureExtractor", n.Is("TfIdfVectorizer"):
			in.categories(n)
		case n.Is("Concat", "Where"), n.Op == "Tokenizer", n.Op == "ArrayFeatureExtractor",
			first && n.Is("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Expand", "Tile", "Gather", "Pad", "StringNormalizer"):
			for _, output := range n.Outputs {
				x.follow(in, output, seen)
			}
		}
	}
}

func (in *input) limit(rows int64) {
	if rows > 0 && (in.table == 0 || rows < in.table) {
		in.table = rows
	}
}

func (in *input) categories(n *graph.Node) {
	for _, a := range n.Attrs {
		if !slices.Contains([]string{"cats_strings", "cats_int64s", "keys_strings", "keys_int64s", "pool_strings", "pool_int64s"}, a.Name) {
			continue
		}
		in.words = append(in.words, a.Strings...)
		for _, v := range a.Ints {
			in.numbers = append(in.numbers, float64(v))
			if len(a.Strings) == 0 && n.Op == "OneHotEncoder" {
				in.words = append(in.words, strconv.FormatInt(v, 10)) // for a string that is cast first
			}
		}
	}
}

// traceCondition walks back from an If's condition, and credits the constants
// of its comparisons to the inputs and dimensions that it depends on.
func (p *Planner) traceCondition(x index, condition string, inputs map[string]*input) {
	const reach = 2000 // nodes; keeps the study linear in a model with many Ifs
	var equals, borders []float64
	var reached []*input
	shapes := false
	seen := map[string]bool{"": true}
	for queue := []string{condition}; len(queue) > 0 && len(seen) < reach; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		if in := inputs[name]; in != nil {
			reached = append(reached, in)
		}
		for _, n := range x.producers[name] {
			if n.Is("Shape", "Size") {
				shapes = true
				continue
			}
			for _, operand := range n.Inputs {
				if values := x.numbers(operand); len(values) <= 4 && n.Is("Equal") {
					equals = append(equals, values...)
				} else if len(values) <= 4 && n.Is("Less", "Greater", "LessOrEqual", "GreaterOrEqual") {
					borders = append(borders, values...)
				}
			}
			queue = append(queue, n.Reads()...)
		}
	}
	for _, in := range reached {
		in.steers = true
		in.equals, in.borders = unique(append(in.equals, equals...)), unique(append(in.borders, borders...))
	}
	if shapes {
		for _, v := range slices.Concat(equals, borders) {
			if v >= 0 && v < 1<<24 {
				p.sizeLimits = append(p.sizeLimits, int64(v))
			}
		}
	}
}

// around lists the constants in the conditions that an input steers, and values beside them.
func (in *input) around() []float64 {
	values := slices.Clone(in.equals)
	for _, v := range in.borders {
		values = append(values, v+1, v-1, v)
	}
	if len(in.equals) > 0 && in.kind != sampleRate {
		values = append(values, slices.Max(in.equals)+1)
	}
	return values
}

// switchValues lists the settings of an input that is one number and selects what the model does.
func (in *input) switchValues() []float64 {
	dims, known := in.Shape.Sizes()
	switch single := known && tensor.Count(dims) == 1; {
	case !single || !in.Type.Numeric():
		return nil
	case in.Type == tensor.Bool && hasWord(in.Name, "train", "training"):
		return []float64{0, 1}
	case in.Type == tensor.Bool:
		return []float64{1, 0}
	case in.kind == sampleRate:
		return unique(append(in.around(), 16000, 8000))
	case in.steers && in.kind != length:
		if values := in.around(); len(values) > 0 {
			return unique(values)
		}
		return []float64{1, 0}
	}
	return nil
}
