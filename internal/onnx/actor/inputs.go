package actor

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// feeder makes a model's inputs from an observation and its mask.
type feeder struct {
	inputs []input
	// rows is the size of a fixed batch, which is filled with copies, and otherwise 1.
	rows int64
}

// input computes one input: the values of one row, and the dimensions of the whole.
type input struct {
	graph.Port
	values func(env.Observation, env.Mask) (row []float64, dims []int64, err error)
}

// maxRows bounds a fixed batch.
const maxRows = 1 << 12

func newFeeder(ports []graph.Port, observation, action env.Space, hash func(string) int32) (*feeder, error) {
	if observation.Kind == "" {
		return nil, errors.New("the environment's steps have no observation")
	}
	f, fields := &feeder{rows: 1}, leaves(nil, observation)
	var unnamed []graph.Port
	for _, port := range ports {
		if port.Type != tensor.Bool && !port.Type.Numeric() {
			return nil, fmt.Errorf("its input %s is not a tensor of numbers", describePort(port))
		}
		named := slices.IndexFunc(fields, func(f Field) bool { return f.Space.Kind != env.KindGraph && f.answersTo(port.Name) })
		graphAt := slices.IndexFunc(fields, func(f Field) bool { return f.Space.Kind == env.KindGraph })
		var err error
		switch lower := strings.ToLower(port.Name); {
		case named >= 0:
			err = f.addField(port, fields[named])
		case graphAt >= 0 && isGraphInput(port.Name):
			err = f.addGraph(port, fields[graphAt], hash)
		case port.Name == sitesName, strings.Contains(lower, maskName), strings.Contains(lower, "legal"), port.Type == tensor.Bool && len(ports) > 1:
			err = f.addMask(port, &action)
		default:
			unnamed = append(unnamed, port)
		}
		if err != nil {
			return nil, err
		}
	}
	return f, f.addUnnamed(unnamed, fields, &action)
}

// addUnnamed places the inputs whose names say nothing: the observation, and then perhaps a mask.
func (f *feeder) addUnnamed(ports []graph.Port, fields []Field, action *env.Space) error {
	lone := len(fields) == 1 && fields[0].Space.Kind != env.KindGraph
	fed := func() bool {
		return slices.ContainsFunc(f.inputs, func(in input) bool { return fields[0].answersTo(in.Name) })
	}
	if lone && !fed() {
		if len(ports) == 0 {
			return errors.New("it has no input for the observation")
		}
		if err := f.addField(ports[0], fields[0]); err != nil {
			return err
		}
		ports = ports[1:]
	}
	switch {
	case len(ports) == 0:
		return nil
	case lone && len(ports) == 1 && f.addMask(ports[0], action) == nil:
		return nil
	case lone:
		return fmt.Errorf("its input %s is neither the observation nor a mask; an actor with a recurrent state cannot be run", describePort(ports[0]))
	}
	var names []string
	for _, field := range fields {
		if field.Space.Kind == env.KindGraph {
			names = append(names, graphInputs()...)
		} else {
			names = append(names, strings.Join(field.Path, "."))
		}
	}
	return fmt.Errorf("its input %s is no part of the observation: name the inputs among %q", describePort(ports[0]), names)
}

func describePort(p graph.Port) string { return describe(p.Name, p.Type, p.Shape) }

func leaves(path []string, s env.Space) (fields []Field) {
	if s.Kind != env.KindDict {
		return []Field{{path, s}}
	}
	for _, field := range s.Fields {
		fields = append(fields, leaves(append(slices.Clip(path), field.Name), field)...)
	}
	return fields
}

// answersTo knows a field of a dict by its keys, also after the prefixes that exporters give them.
func (f Field) answersTo(name string) bool {
	key := strings.Join(f.Path, ".")
	return name == f.name() || key != "" && slices.Contains([]string{key, "obs." + key, "obs_" + key, "observation_" + key}, name)
}

func (f Field) in(o env.Observation) (env.Observation, error) {
	for i, key := range f.Path {
		var ok bool
		if o, ok = o.Dict[key]; !ok {
			return o, fmt.Errorf("field %q is missing", strings.Join(f.Path[:i+1], "."))
		}
	}
	return o, nil
}

// elements counts the numbers in an element of a space.
func elements(s *env.Space) int { return int(tensor.Count(int64s(s.Shape))) }

func float64s[T float32 | int64 | int32 | byte](values []T) []float64 {
	converted := make([]float64, len(values))
	for i, v := range values {
		converted[i] = float64(v)
	}
	return converted
}

// fit gives the dimensions in which a port takes rows of this shape, with or without a batch axis.
func (f *feeder) fit(port graph.Port, row ...int64) (dims []int64, ok bool) {
	declared := port.Shape
	switch {
	case declared == nil:
		return append([]int64{1}, row...), true
	case len(declared) == len(row)+1:
		// A batch of more than one scalar is more likely the vector of another space.
		batch := declared[0]
		if batch.Known() && (batch.N < 1 || batch.N > maxRows || batch.N > 1 && len(row) == 0) {
			return nil, false
		}
		dims, declared = []int64{1}, declared[1:]
		if batch.Known() {
			dims[0] = batch.N
		}
	case len(declared) != len(row):
		return nil, false
	}
	for i, d := range declared {
		if d.Known() && d.N != row[i] {
			return nil, false
		}
	}
	if len(dims) > 0 {
		f.rows = max(f.rows, dims[0])
	}
	return append(dims, row...), true
}

// layout is a shape in which a model may take a field, and the way to put it so.
type layout struct {
	shape   []int64
	arrange func([]float64) []float64
}

// layouts lists them with the likeliest first.
func layouts(s *env.Space) []layout {
	shape := int64s(s.Shape)
	switch {
	case s.Kind == env.KindDiscrete:
		oneHot := func(v []float64) []float64 {
			choices := make([]float64, s.N)
			choices[int(v[0])] = 1
			return choices
		}
		return []layout{{}, {shape: []int64{1}}, {[]int64{int64(s.N)}, oneHot}}
	case s.Kind == env.KindScalar:
		return []layout{{}, {shape: []int64{1}}}
	case len(shape) == 2:
		return []layout{{shape: shape}, {shape: []int64{1, shape[0], shape[1]}}, {shape: append(slices.Clip(shape), 1)}, {shape: []int64{tensor.Count(shape)}}}
	case len(shape) == 3:
		channelsFirst := func(v []float64) []float64 {
			return tensor.FromFloats(tensor.Float64, v, shape...).Transpose(2, 0, 1).Floats()
		}
		return []layout{{shape: shape}, {[]int64{shape[2], shape[0], shape[1]}, channelsFirst}, {shape: []int64{tensor.Count(shape)}}}
	}
	return []layout{{shape: shape}, {shape: []int64{tensor.Count(shape)}}}
}

func (f *feeder) addField(port graph.Port, field Field) error {
	s := &field.Space
	mismatch := fmt.Errorf("its input %s does not take the observation (%s)", describePort(port), s.String())
	whole := s.Kind == env.KindDiscrete || s.Kind == env.KindScalar
	numbers := (s.Kind == env.KindFloats || s.Kind == env.KindInts || s.Kind == env.KindBytes) && len(s.Shape) > 0
	if !whole && !numbers || s.Kind == env.KindFloats && !port.Type.IsFloat() {
		return mismatch
	}
	for _, l := range layouts(s) {
		dims, ok := f.fit(port, l.shape...)
		if !ok {
			continue
		}
		f.inputs = append(f.inputs, input{port, func(o env.Observation, _ env.Mask) ([]float64, []int64, error) {
			row, err := field.numbers(o)
			if err == nil && l.arrange != nil {
				row = l.arrange(row)
			}
			return row, dims, err
		}})
		return nil
	}
	return mismatch
}

// numbers checks the field's size, but not its bounds, which environments often overstep.
func (f Field) numbers(o env.Observation) (row []float64, err error) {
	if o, err = f.in(o); err != nil {
		return nil, err
	}
	switch f.Space.Kind {
	case env.KindDiscrete:
		return float64s(o.Ints), f.Space.CheckObservation(o)
	case env.KindScalar:
		row = []float64{o.Scalar}
	case env.KindFloats:
		row = float64s(o.Floats)
	case env.KindInts:
		row = float64s(o.Ints)
	default:
		row = float64s(o.Bytes)
	}
	if size := elements(&f.Space); len(row) != size {
		return nil, fmt.Errorf("it has %d elements, not %d", len(row), size)
	}
	if i := slices.IndexFunc(row, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }); i >= 0 {
		return nil, fmt.Errorf("element %d is %v", i, row[i])
	}
	return row, nil
}

// legalSites counts an action's legal locations, which is 1 or 0 in a space that has none.
func legalSites(action *env.Space, m env.Mask, index int) (sites int) {
	for most := max(action.Locations, 1); sites < most && m.Allows(env.Action{Index: index, Location: sites}); {
		sites++
	}
	return sites
}

// addMask feeds 1 for a legal action and 0 for another, or to site_counts the number of its locations.
func (f *feeder) addMask(port graph.Port, action *env.Space) error {
	if action.Kind != env.KindDiscrete {
		return fmt.Errorf("it takes the mask %s, and the actions are %s", describePort(port), action.String())
	}
	dims, ok := f.fit(port, int64(action.N))
	if !ok {
		return fmt.Errorf("its mask %s is not for %d actions", describePort(port), action.N)
	}
	f.inputs = append(f.inputs, input{port, func(_ env.Observation, m env.Mask) ([]float64, []int64, error) {
		row := make([]float64, action.N)
		for i := range row {
			if row[i] = float64(legalSites(action, m, i)); port.Name != sitesName {
				row[i] = min(row[i], 1)
			}
		}
		return row, dims, nil
	}})
	return nil
}

func graphInputs() []string {
	return []string{nodeTypesName, nodeFeaturesName, nodeTextsName, edgeFromName, edgeToName, edgeTypesName, edgeFeaturesName, globalsName, siteNodesName}
}

func isGraphInput(name string) bool { return slices.Contains(graphInputs(), name) }

func (f *feeder) addGraph(port graph.Port, field Field, hash func(string) int32) error {
	space := field.Space.Graph
	columns, isTable := map[string]int{nodeFeaturesName: len(space.NodeFeatures), edgeFeaturesName: len(space.EdgeFeatures), siteNodesName: 3}[port.Name]
	last := len(port.Shape) - 1
	if port.Name == globalsName {
		columns = len(space.Globals)
	}
	if (isTable || port.Name == globalsName) && last >= 0 && port.Shape[last].Known() && !port.Shape[last].Is(int64(columns)) {
		return fmt.Errorf("its input %s is not for the graph's %d columns", describePort(port), columns)
	}
	first := !slices.ContainsFunc(f.inputs, func(in input) bool { return isGraphInput(in.Name) })
	f.inputs = append(f.inputs, input{port, func(o env.Observation, _ env.Mask) (row []float64, dims []int64, err error) {
		if o, err = field.in(o); err == nil && first {
			err = field.Space.CheckObservation(o)
		}
		if err != nil {
			return nil, nil, err
		}
		if row = graphValues(o.Graph, port.Name, hash); isTable {
			return row, []int64{int64(len(row) / max(columns, 1)), int64(columns)}, nil
		}
		return row, []int64{int64(len(row))}, nil
	}})
	return nil
}

func graphValues(g *env.Graph, name string, hash func(string) int32) (row []float64) {
	switch name {
	case nodeTypesName:
		return float64s(g.NodeTypes)
	case nodeFeaturesName:
		return float64s(g.NodeFeatures)
	case edgeFromName:
		return float64s(g.From)
	case edgeToName:
		return float64s(g.To)
	case edgeTypesName:
		return float64s(g.EdgeTypes)
	case edgeFeaturesName:
		return float64s(g.EdgeFeatures)
	case globalsName:
		return float64s(g.Globals)
	case nodeTextsName:
		row = make([]float64, len(g.NodeTypes))
		for i, text := range g.NodeText {
			row[i] = float64(hash(text))
		}
		return row
	}
	for _, site := range g.Sites {
		for _, node := range site.Nodes {
			row = append(row, float64(site.Index), float64(site.Location), float64(node))
		}
	}
	return row
}

func (f *feeder) feed(o env.Observation, m env.Mask) (ort.Feed, error) {
	feed := ort.Feed{}
	for _, in := range f.inputs {
		row, dims, err := in.values(o, m)
		if err != nil {
			return nil, err
		}
		t := tensor.Zeros(in.Type, dims...)
		for i := range t.Len() {
			t.SetFloat(i, row[i%len(row)])
		}
		feed[in.Name] = t
	}
	return feed, nil
}
