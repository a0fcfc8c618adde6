// Package rulegen finds rewrite rules as TASO does (Jia et al. 2019): it
// enumerates small graphs, pairs those with equal outputs, prunes the trivial
// pairs, and fits shape conditions to the rest until the verifier accepts them.
// It reads no model and measures nothing.
package rulegen

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
)

// DefaultSize is the size of the shipped rules.
const DefaultSize = 3

const maxSize = 4

// Options says which graphs are enumerated.
type Options struct {
	// Operators are among those of the function of that name. None means all.
	Operators []string
	// Size is the most operators on one side of a rule.
	Size int
	// Progress, if set, is told how many of the pruned pairs have been verified.
	Progress func(done, total int)
}

// Check returns what is wrong with the options.
func (o Options) Check() error {
	if o.Size < 1 || o.Size > maxSize {
		return fault.Inputf("--size %d: give the most operators on one side of a rule, from 1 to %d", o.Size, maxSize)
	}
	_, err := alphabet(o.Operators)
	return err
}

// Counts says how many are left after each stage. From Pairs to Runtime they
// count equivalences, of which a rule and its inverse are one.
type Counts struct {
	Graphs       int `json:"graphs"`
	Pairs        int `json:"pairs"`
	Renamings    int `json:"after_renamings"`
	SharedOutput int `json:"after_common_outputs"`
	SharedInput  int `json:"after_common_inputs"`
	Consequences int `json:"after_consequences"`
	Paying       int `json:"able_to_pay"`
	Unwritten    int `json:"after_written_rules"`
	Exact        int `json:"verified_exactly"`
	Runtime      int `json:"verified_on_runtime"`
	// New leaves out the equivalences that widen or invert a written rule.
	New int `json:"new"`
	// Rules counts the lines of the file.
	Rules int `json:"rules"`
}

// Result is a set of verified rules.
type Result struct {
	Counts Counts
	// Refused says of each rule that may be true why it was left out.
	Refused []string

	options      Options
	fresh, known []*rewrite.Law
}

// Generate finds the rules. The same options give the same rules, under the same names.
func Generate(ctx context.Context, runtime *ort.Runtime, o Options) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = func(int, int) {}
	}
	r := &Result{options: o}
	symbols, _ := alphabet(o.Operators)
	census, err := enumerate(ctx, symbols, o.Size)
	if err != nil {
		return nil, err
	}
	r.Counts.Graphs = census.graphs
	candidates, err := census.pairs(ctx, &r.Counts)
	if err == nil {
		candidates, err = independent(ctx, candidates)
	}
	r.Counts.Consequences = len(candidates)
	for i := 0; i < len(candidates) && err == nil; i++ {
		o.Progress(i, len(candidates))
		err = r.consider(ctx, runtime, candidates[i])
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// A direction is one way to read a candidate as a rule.
type direction struct {
	verdict
	body    string
	samples []equation
}

func (c candidate) judged(ctx context.Context) (directions []*direction, err error) {
	for _, sample := range c.samples {
		for _, e := range sample.directions() {
			body := e.String()
			i := slices.IndexFunc(directions, func(d *direction) bool { return d.body == body })
			if i < 0 {
				i, directions = len(directions), append(directions, &direction{body: body})
			}
			directions[i].samples = append(directions[i].samples, e)
			if err := directions[i].judge(ctx, e); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(directions, func(a, b *direction) int { return strings.Compare(a.body, b.body) })
	return directions, nil
}

// consider takes a candidate through the stages that follow the pruning.
func (r *Result) consider(ctx context.Context, runtime *ort.Runtime, c candidate) error {
	directions, err := c.judged(ctx)
	if err != nil {
		return err
	}
	count := func(stage *int, passed bool) {
		if passed {
			*stage++
		}
	}
	known := slices.ContainsFunc(directions, func(d *direction) bool { return d.known })
	count(&r.Counts.Paying, slices.ContainsFunc(directions, func(d *direction) bool { return d.pays }))
	directions = slices.DeleteFunc(directions, func(d *direction) bool { return !d.adds })
	count(&r.Counts.Unwritten, len(directions) > 0)

	var exact, verified []*rewrite.Law
	for _, d := range directions {
		// Directions that differ only in a stated attribute have one name, and one of them is enough.
		if name := d.samples[0].name(c.key); slices.ContainsFunc(exact, func(l *rewrite.Law) bool { return l.Name == name }) {
			continue
		}
		laws, err := d.prove(c.key)
		if exact = append(exact, laws...); err != nil && !errors.Is(err, errNoConditions) {
			r.Refused = append(r.Refused, d.body+": "+err.Error())
		}
	}
	count(&r.Counts.Exact, exact != nil)
	for _, law := range exact {
		err := rulecheck.Loops(ctx, law)
		if err == nil {
			_, err = rulecheck.Runtime(ctx, runtime, law)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if errors.Is(err, rulecheck.ErrRefused) {
			r.Refused = append(r.Refused, law.String()+": "+err.Error())
		} else if err != nil {
			return err
		} else {
			verified = append(verified, law)
		}
	}
	count(&r.Counts.Runtime, verified != nil)
	count(&r.Counts.New, verified != nil && !known)
	r.Counts.Rules += len(verified)
	if known {
		r.known = append(r.known, verified...)
	} else {
		r.fresh = append(r.fresh, verified...)
	}
	return nil
}

// prove returns the direction under its weakest conditions, on the last sample that has any.
func (d *direction) prove(key string) (_ []*rewrite.Law, err error) {
	for _, e := range slices.Backward(d.samples) {
		s := e.spelling()
		var law *rewrite.Law
		if law, err = weakest(e.name(key), d.body, e.facts(s)); err == nil {
			return withBias(law, e, s), nil
		}
	}
	return nil, err
}

// withBias lets the rule's Conv have a bias, as most have: on both sides where
// that is true, or else as a second rule that adds the bias last.
func withBias(law *rewrite.Law, e equation, s spelling) []*rewrite.Law {
	if !slices.ContainsFunc(e.left.symbols(), func(x *symbol) bool { return x.node.Is("Conv") }) {
		return []*rewrite.Law{law}
	}
	conditions := ""
	if _, list, ok := strings.Cut(law.String(), " if "); ok {
		conditions = " if " + list
	}
	holds := func(line string) (*rewrite.Law, bool) {
		wider, err := rewrite.ParseLaw(line)
		if err == nil {
			_, err = rulecheck.Exact(wider, draws)
		}
		return wider, err == nil
	}
	plain := s.of(e.right)
	s.bias = " ?bias?"
	if wider, ok := holds(law.Name + ": " + s.of(e.left) + " => " + strings.ReplaceAll(s.of(e.right), "?bias?", "?bias") + conditions); ok {
		return []*rewrite.Law{wider}
	}
	if !e.left.symbol.node.Is("Conv") {
		return []*rewrite.Law{law}
	}
	s.bias = " ?bias"
	conditions = " if rank(?w) = 4" + strings.Replace(conditions, " if", ",", 1)
	if second, ok := holds(law.Name + "-biased: " + s.of(e.left) + " => (Add " + plain + " (Unsqueeze{axes=[1,2]} ?bias))" + conditions); ok {
		return []*rewrite.Law{law, second}
	}
	return []*rewrite.Law{law}
}

// name lists the operators of each side, outermost first, and ends in a digest
// that a rule shares with its inverse. It depends on no other rule, and on no condition.
func (e equation) name(key string) string {
	words := func(t *term) string {
		var list []string
		for _, s := range t.symbols() {
			list = append(list, s.word)
		}
		if list == nil {
			return "input"
		}
		return strings.Join(list, "-")
	}
	name := fmt.Sprintf("%s-to-%s-%.2x", words(e.left), words(e.right), sha256.Sum256([]byte(key)))
	if words(e.left) == words(e.right) && e.String() != key {
		name += "-back"
	}
	return name
}

// KnownHeading starts the part of a file whose rules do not count as new.
const KnownHeading = "# These widen or invert a written rule."

// Text is the rules as a file that --rules takes.
func (r *Result) Text() []byte {
	var b strings.Builder
	operators := r.options.Operators
	if len(operators) == 0 {
		operators = Operators()
	}
	fmt.Fprintf(&b, "# burnish rules generate --size %d --operators %s\n", r.options.Size, strings.Join(operators, ","))
	fmt.Fprintf(&b, "# %d rules state %d equivalences, %d of them new. A rule and its inverse have one digest in their names.\nversion 1\n\n", r.Counts.Rules, r.Counts.Runtime, r.Counts.New)
	write := func(laws []*rewrite.Law) {
		for _, law := range laws {
			b.WriteString(law.String() + "\n")
		}
	}
	if write(r.fresh); r.known != nil {
		b.WriteString("\n" + KnownHeading + "\n")
		write(r.known)
	}
	return []byte(b.String())
}
