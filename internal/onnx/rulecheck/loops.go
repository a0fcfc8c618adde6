package rulecheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/target"
)

const (
	loopDraws = 24
	// A law that still fires, and still adds nodes, after this many rounds or at this many nodes does so for ever.
	maxRounds, maxNodes = 24, 600
)

// Loops refuses a law whose replacement is its pattern again, and one that
// grows a graph without end when it is applied to its own result. A law that
// only comes back to where it began, alone or with others, is a fair move: the
// engine applies a move once, and a search knows the graphs that it has seen.
func Loops(ctx context.Context, law *rewrite.Law) error {
	s, idle := newSampler(law, 1), true
	for range loopDraws {
		d, err := s.next()
		if err != nil {
			return refusal{err}
		}
		idle = idle && s.spell(law.Pattern, d, true) == s.spell(law.Replacement, d, true)
		sketch := build.NewSketch(newestOpset, 0)
		sketch.Output(s.instantiate(sketch, d, s.values(d, generic), nil))
		if err := grows(ctx, law, sketch.Model()); err != nil {
			return err
		}
	}
	if idle {
		return refusal{errors.New("it loops: its replacement is its pattern again, since Add, Mul and the like match in either order; remove it")}
	}
	return nil
}

func grows(ctx context.Context, law *rewrite.Law, m *graph.Model) error {
	engine := rewrite.NewEngine(m, []rewrite.Rule{law.Rule()})
	var counts []int
	for seen := map[[16]byte]bool{}; len(counts) <= maxRounds; {
		if counts = append(counts, len(m.Graph.Nodes)); len(m.Graph.Nodes) > maxNodes {
			break
		}
		var err error
		if m, _, err = engine.Apply(ctx, m, target.Move{Name: law.Name}); errors.Is(err, target.ErrNotApplicable) {
			return nil
		} else if err != nil {
			return err
		}
		digest := m.Graph.Digest()
		if seen[digest] {
			return nil
		}
		seen[digest] = true
	}
	if half := len(counts) / 2; counts[len(counts)-1] <= slices.Max(counts[:half]) {
		return nil
	}
	return refusal{fmt.Errorf("it loops: its replacement contains its pattern, so each use allows another and the graph grows without end (%s, … nodes); "+
		"write it the other way round, or add a condition that the replacement does not meet", strings.Trim(strings.ReplaceAll(fmt.Sprint(counts[:min(4, len(counts))]), " ", ", "), "[]"))}
}

// spell writes a side of the law as it is in one instance. With sorted, operands
// that match in either order are put in one.
func (s *sampler) spell(t *rewrite.Term, d *draw, sorted bool) string {
	text, _ := s.spellShaped(t, d, sorted)
	return text
}

func (s *sampler) spellShaped(t *rewrite.Term, d *draw, sorted bool) (text string, dims []int64) {
	switch l := s.leafOf[t]; {
	case t.Kind == rewrite.NumberTerm && l != nil:
		return fmt.Sprint(t.Number), d.dims[l.key]
	case t.Kind == rewrite.NumberTerm:
		return fmt.Sprint(t.Number), []int64{}
	case t.Kind == rewrite.AnyTerm:
		return l.key + d.Shapes[l.key].String(), d.dims[l.key]
	case t.Kind == rewrite.VarTerm:
		return "?" + t.Name + " " + d.Shapes[t.Name].String(), d.dims[t.Name]
	}
	var parts []string
	var operands [][]int64
	for _, arg := range t.Args {
		if part, dims := s.spellShaped(arg, d, sorted); dims != nil {
			parts, operands = append(parts, part), append(operands, dims)
		}
	}
	op, dims, err := s.operator(t, d, operands)
	if err != nil {
		return "", nil
	}
	if sorted && len(parts) == 2 && rewrite.Commutes(op.Op) {
		slices.Sort(parts)
	}
	return "(" + form.Spell(op) + " " + strings.Join(parts, " ") + ")", append([]int64{}, dims...)
}
