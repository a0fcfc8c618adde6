package model

import (
	"errors"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// GraphScaler standardizes a graph's features, after SignedLog. Logarithms of sizes
// differ little between nodes, and without it a network is slow to tell sites apart.
type GraphScaler struct {
	Nodes   FeatureScaler `json:"nodes"`
	Edges   FeatureScaler `json:"edges"`
	Globals FeatureScaler `json:"globals"`
}

// FeatureScaler has the moments of each column of Count rows. With none it changes nothing.
type FeatureScaler struct {
	Columns []Moments `json:"columns,omitempty"`
	Count   int64     `json:"count,omitempty"`
}

// leastDeviation keeps a feature in range that hardly varied in training, and does in another graph.
const leastDeviation = 0.1

// Affine says what becomes of column i: subtract the center, and multiply by the factor.
func (f *FeatureScaler) Affine(i int) (center, factor float32) {
	if i >= len(f.Columns) {
		return 0, 1
	}
	return float32(f.Columns[i].Mean), float32(1 / max(math.Sqrt(f.Columns[i].Variance), leastDeviation))
}

// Usual gives the features that become 0, in the environment's units.
func (f *FeatureScaler) Usual() (row []float32) {
	for _, c := range f.Columns {
		row = append(row, float32(math.Copysign(math.Expm1(math.Abs(c.Mean)), c.Mean)))
	}
	return row
}

func (f *FeatureScaler) update(rows []float32, columns int) {
	if len(rows) == 0 {
		return
	}
	if f.Columns == nil {
		f.Columns = make([]Moments, columns)
	}
	for row := range slices.Chunk(rows, columns) {
		f.Count++
		for i, x := range row {
			f.Columns[i].add(float64(x), f.Count)
		}
	}
}

func (f *FeatureScaler) apply(rows []float32) {
	for i := range f.Columns {
		center, factor := f.Affine(i)
		for at := i; at < len(rows); at += len(f.Columns) {
			rows[at] = (rows[at] - center) * factor
		}
	}
}

func (s *GraphScaler) update(g *storedGraph, space *env.GraphSpace) {
	if len(g.ints) == 0 { // a slot that was never set
		return
	}
	nodes, edges, globals := g.features(space)
	s.Nodes.update(nodes, len(space.NodeFeatures))
	s.Edges.update(edges, len(space.EdgeFeatures))
	s.Globals.update(globals, len(space.Globals))
}

// apply, like clone and check, takes a nil scaler for one that changes nothing.
func (s *GraphScaler) apply(b *graphBatch) {
	b.scaledNodes = append(b.scaledNodes[:0], b.nodeFeatures...)
	if s != nil {
		s.Nodes.apply(b.scaledNodes)
		s.Edges.apply(b.edgeFeatures)
		s.Globals.apply(b.globals)
	}
}

func (s *GraphScaler) clone() *GraphScaler {
	if s == nil {
		return nil
	}
	c := *s
	for _, f := range []*FeatureScaler{&c.Nodes, &c.Edges, &c.Globals} {
		f.Columns = slices.Clone(f.Columns)
	}
	return &c
}

func (s *GraphScaler) check(spaces *Spaces) error {
	if s == nil {
		return nil
	}
	fits := func(f FeatureScaler, names []string) bool {
		return (f.Columns == nil || len(f.Columns) == len(names)) && f.Count >= 0 &&
			!slices.ContainsFunc(f.Columns, func(m Moments) bool { return m.Variance < 0 })
	}
	if spaces.HasGraph() {
		if space := spaces.GraphSpace(); fits(s.Nodes, space.NodeFeatures) && fits(s.Edges, space.EdgeFeatures) && fits(s.Globals, space.Globals) {
			return nil
		}
	}
	return errors.New("the graph's scaler does not fit the observation's features")
}
