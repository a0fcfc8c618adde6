package size

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/capi"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// sheet is a recipe's functions, each measured on its own. The sum is close to
// the real object's size, and only functions that have changed are compiled for it.
type sheet struct {
	middle *middle
	// byName is keyed by the names in the IR, and functions by symbol.
	byName    map[string]*object.Function
	functions object.Functions
	// cost is infinite if the functions break a rule.
	cost    float64
	counted func(*object.Function) bool
	// tried holds functions after further steps.
	tried map[variant]*object.Function
}

// variant is a function and a list of steps for it.
type variant struct {
	function string
	steps    target.Digest
}

// middle is the module after the pipeline, without debug information.
type middle struct {
	bitcode []byte
	survey  *transform.Survey
	graph   callGraph
	// strays is true when it exports other symbols than the baseline.
	strays bool
}

// screening is what estimates have taught. It changes only between batches, so
// that no result depends on which of two probes ends first.
type screening struct {
	// busy is held for a whole batch, and mu for a look at middles.
	busy, mu sync.Mutex
	middles  map[target.Digest]*middle
	sheets   map[target.Digest]*sheet
	// measured holds functions by the back end's flags and the hash of their IR.
	measured map[string]map[uint64]*object.Function
}

func (s *screening) middleFor(r recipe) *middle {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.middles[r.middle()]
}

// keptSheets bounds the memory, since each may hold a module.
const keptSheets = 32

func (s *screening) keep(r recipe, made *sheet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sheets == nil {
		s.sheets, s.middles = map[target.Digest]*sheet{}, map[target.Digest]*middle{}
	}
	s.sheets[r.digest()], s.middles[r.middle()] = made, made.middle
}

// trim forgets all sheets but one if there are many.
func (s *screening) trim(r recipe) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sheets) > keptSheets {
		digest, before := r.digest(), r.middle()
		maps.DeleteFunc(s.sheets, func(d target.Digest, _ *sheet) bool { return d != digest })
		maps.DeleteFunc(s.middles, func(d target.Digest, _ *middle) bool { return d != before })
	}
}

// probe is one run of a worker and of the back end.
type probe struct {
	recipe recipe
	// only, if set, names the functions of interest.
	only map[string]bool

	middle  *middle
	hashes  map[string]uint64
	flags   string
	learned map[uint64]*object.Function
	err     error
}

func (t *Target) run(ctx context.Context, p *probe) {
	flags := slices.Concat(analysisFlags, t.backEndFlags(p.recipe, false))
	p.flags = strings.Join(flags, " ")
	job := t.job(p.recipe)
	job.StripDebug, job.Whole.KeepMiddle, job.Probe = true, true, &transform.Probe{Only: p.only, Known: map[uint64]bool{}}
	for hash, f := range t.screening.measured[p.flags] {
		job.Probe.Known[hash] = f != nil
	}
	if p.middle = t.screening.middleFor(p.recipe); p.middle != nil {
		job.Bitcode, job.Whole, job.StripDebug = p.middle.bitcode, nil, false
	}
	reply, err := t.do(ctx, job)
	if p.err = err; err != nil {
		return
	}
	if p.hashes = reply.Hashes; p.middle == nil {
		p.middle = &middle{bitcode: reply.Middle, survey: reply.Survey, graph: graphOf(reply.Survey), strays: t.rules.strays(reply.Survey)}
	}
	if reply.Bitcode != nil {
		p.learned, p.err = t.measureFunctions(ctx, reply, job.Probe.Known, flags)
	}
}

func (t *Target) measureFunctions(ctx context.Context, reply *transform.Reply, known map[uint64]bool, flags []string) (map[uint64]*object.Function, error) {
	out, err := t.generate(ctx, reply.Bitcode, flags...)
	if err != nil {
		return nil, err
	}
	file, err := object.Read(out.Stdout)
	if err != nil {
		return nil, err
	}
	functions := file.Functions()
	for _, f := range slices.Collect(maps.Values(functions)) {
		for _, alias := range f.Aliases {
			functions[alias] = f
		}
	}
	learned := map[uint64]*object.Function{}
	for name, hash := range reply.Hashes {
		if f := functions[symbolOf(name)]; !known[hash] && f != nil {
			learned[hash] = f
		} else if !known[hash] { // a private function has no symbol
			learned[hash] = &object.Function{Name: name}
		}
	}
	return learned, nil
}

// runAll runs probes at once, and then learns from them in order.
func (t *Target) runAll(ctx context.Context, probes []*probe) {
	fault.Each(len(probes), func(i int) { t.run(ctx, probes[i]) })
	s := &t.screening
	if s.measured == nil {
		s.measured = map[string]map[uint64]*object.Function{}
	}
	for _, p := range probes {
		if s.measured[p.flags] == nil {
			s.measured[p.flags] = map[uint64]*object.Function{}
		}
		for hash, f := range p.learned {
			if s.measured[p.flags][hash] == nil {
				s.measured[p.flags][hash] = f
			}
		}
	}
}

// sheetOf returns the sheet of a probe of all functions.
func (t *Target) sheetOf(p *probe) *sheet {
	s := &sheet{middle: p.middle, byName: map[string]*object.Function{}, functions: object.Functions{}, tried: map[variant]*object.Function{}}
	for name, hash := range p.hashes {
		f := t.screening.measured[p.flags][hash]
		s.byName[name], s.functions[f.Name] = f, f
	}
	for name, f := range t.rules.functions {
		if _, isIR := t.graph.functions[name]; !isIR && s.functions[name] == nil && f.Section == ".text" { // written in assembly
			s.functions[name] = f
		}
	}
	s.counted = t.rules.counted(s.functions)
	if s.cost = t.rules.assess(s.functions); p.middle.strays {
		s.cost = math.Inf(1)
	}
	return s
}

// sheet returns the state's sheet, which is nil where there can be none.
func (s *State) sheet(ctx context.Context) (*sheet, error) {
	if s.t.pool == nil || s.t.Unsupported != "" {
		return nil, nil
	}
	s.t.screening.busy.Lock()
	defer s.t.screening.busy.Unlock()
	sheet, _, err := s.t.sheetFor(ctx, s.recipe)
	return sheet, err
}

func (t *Target) sheetFor(ctx context.Context, r recipe) (_ *sheet, evals int, _ error) {
	if s := t.screening.sheets[r.digest()]; s != nil {
		return s, 0, nil
	}
	p := &probe{recipe: r}
	if t.runAll(ctx, []*probe{p}); p.err != nil && ctx.Err() == nil { // the worker may have been killed from outside
		t.runAll(ctx, []*probe{p})
	}
	if p.err != nil {
		return nil, 1, fmt.Errorf("measuring the functions: %w", p.err)
	}
	s := t.sheetOf(p)
	t.screening.keep(r, s)
	return s, 1, nil
}

func (r *rules) strays(s *transform.Survey) bool {
	return slices.ContainsFunc(s.Symbols, func(s transform.Symbol) bool {
		return !s.Linkage.Local() && s.Linkage != capi.Appending && s.Linkage != capi.AvailableExternally && !r.exported[symbolOf(s.Name)]
	})
}

// counted returns a test of whether the link keeps a function, as far as is known.
func (r *rules) counted(functions object.Functions) func(*object.Function) bool {
	if !r.linked {
		return func(*object.Function) bool { return true }
	}
	reached := functions.Depths(r.roots)
	return func(f *object.Function) bool {
		_, live := reached[f.Name]
		return live && (!f.Comdat || !r.unused[f.Name])
	}
}

func (r *rules) bytesOf(f *object.Function) int {
	if r.linked || r.separate {
		return f.Bytes - f.Folds
	}
	return f.Bytes
}

// assess sums up functions. The cost is infinite if they break a rule that the real object would be refused for.
func (r *rules) assess(functions object.Functions) float64 {
	counted, total, guards := r.counted(functions), 0, map[string]bool{}
	for _, f := range functions {
		if counted(f) {
			total += r.bytesOf(f)
		}
		var aliases []string
		if was := r.functions[f.Name]; was != nil {
			aliases = was.Aliases
		}
		if f.Global && !r.exported[f.Name] || len(f.Aliases) > len(aliases) || slices.ContainsFunc(f.Unwinder, func(name string) bool { return !r.mayNeed(name) }) {
			return math.Inf(1)
		}
		for _, name := range f.Refers {
			if functions[name] == nil && !r.mayNeed(name) && !r.exported[name] {
				return math.Inf(1)
			} else if len(r.guards) > 0 && isGuard(name) {
				guards[name] = true
			}
		}
	}
	all, unshared := sum(functions)
	if growth, _ := r.growth(r.depths, functions.Depths(r.entries)); growth > r.maxGrowth || len(guards) < len(r.guards) || r.thawed(functions) != "" ||
		r.implausible(r.total-all) || !r.linked && unshared > r.unshared && unshared < all {
		return math.Inf(1)
	}
	return float64(total)
}

// sum returns the bytes of all functions, and of those outside COMDATs.
func sum(functions object.Functions) (all, unshared int) {
	for _, f := range functions {
		if all += f.Bytes; !f.Comdat {
			unshared += f.Bytes
		}
	}
	return all, unshared
}
