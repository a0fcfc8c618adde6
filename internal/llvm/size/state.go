package size

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/target"
)

// State is the input and a recipe.
type State struct {
	t      *Target
	recipe recipe
	hash   func() target.Digest
}

func (t *Target) state(r recipe) *State { return &State{t, r, sync.OnceValue(r.digest)} }

// Hash identifies the recipe.
func (s *State) Hash() target.Digest { return s.hash() }

// Recipe returns the shortest list of moves that leads here.
func (s *State) Recipe() []target.Move { return s.recipe.moves() }

// Apply adds a move to the recipe. Nothing is compiled until a cost is asked for.
func (s *State) Apply(_ context.Context, m target.Move) (target.State, error) {
	if err := Validate([]target.Move{m}); err != nil {
		return nil, err
	}
	if !s.t.allows(m) {
		return nil, target.ErrNotApplicable
	}
	return s.t.state(s.recipe.with(m)), nil
}

// Moves lists every kind of move.
func (s *State) Moves(ctx context.Context) ([]target.Move, error) {
	inlining, err := s.InlineMoves(ctx)
	if err != nil {
		return nil, err
	}
	local, err := s.FunctionMoves(ctx)
	return slices.Concat(s.SettingMoves(), s.FinalMoves(), inlining, local), err
}

// Object returns the content of the object file.
func (s *State) Object(ctx context.Context) ([]byte, error) {
	b, err := s.build(ctx)
	if err != nil {
		return nil, err
	}
	return b.data, nil
}

// Cost is the bytes of the real object, or those that the link keeps where that
// is known. An object whose symbols or sections stray from the baseline's has none.
func (s *State) Cost(ctx context.Context) (target.Cost, error) {
	b, err := s.build(ctx)
	if err != nil {
		return target.Cost{}, err
	}
	m := s.t.measure(b.file)
	return target.Cost{
		Objective: float64(max(m.Kept, 1)),
		Metrics:   map[string]float64{"bytes": float64(m.Bytes), "kept": float64(m.Kept), "code": float64(m.Code), "data": float64(m.Data), "unwind": float64(m.Unwind)},
	}, nil
}

// built is a recipe's real object.
type built struct {
	// module is the finished IR, if a worker made it.
	module []byte
	data   []byte
	// file is nil for a baseline that is not ELF.
	file *object.File
	// analysis is the same code as analysisFlags make it, once that has been needed.
	analysis *object.File
	// traced, if set, was read from the object itself, and spares the analysis.
	traced object.Functions
}

// keptBuilds bounds the memory of searches that build every candidate.
const keptBuilds = 64

// Prepare builds at once, on as many cores as it can use, all that Cost and Verify will need.
func (s *State) Prepare(ctx context.Context) {
	// Whoever asks for these next meets their errors.
	together(func() { _, _ = s.buildWith(ctx, true) }, func() { _, _ = s.t.analyse(ctx, recipe{}, s.t.original) })
}

func (s *State) build(ctx context.Context) (*built, error) {
	return s.buildWith(ctx, len(s.t.rules.frozen) > 0)
}

func (s *State) buildWith(ctx context.Context, analysis bool) (*built, error) {
	t := s.t
	if s.recipe.empty() {
		return t.original, nil
	}
	t.mu.Lock()
	b := t.builds[s.Hash()]
	t.mu.Unlock()
	if b != nil {
		return b, nil
	}
	b, err := t.compile(ctx, s.recipe, analysis)
	if err != nil {
		if ctx.Err() == nil {
			t.note(err)
		}
		return nil, err
	}
	if err := t.rules.checkObject(t.original.file, b.file); err != nil {
		return nil, err
	}
	if len(t.rules.frozen) > 0 { // which many moves would touch
		if err := t.checkFunctions(ctx, s.recipe, b); err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.builds) >= keptBuilds {
		clear(t.builds)
	}
	t.builds[s.Hash()] = b
	return b, nil
}

func (t *Target) compile(ctx context.Context, r recipe, analysis bool) (*built, error) {
	b := &built{}
	if t.pool != nil {
		job := t.job(r)
		job.Verify = true
		if m := t.screening.middleFor(r); m != nil && !t.survey.Debug {
			job.Bitcode, job.Whole = m.bitcode, nil
		}
		reply, err := t.do(ctx, job)
		if err != nil {
			return nil, err
		}
		b.module = reply.Bitcode
	}
	if t.traces() {
		return b, t.generateTraced(ctx, r, b)
	}
	var out toolchain.Output
	var err error
	together(func() { out, err = t.generate(ctx, b.module, t.backEndFlags(r, true)...) }, func() {
		if analysis {
			_, _ = t.analyse(ctx, r, b) // the checks ask again, and meet any error
		}
	})
	if err != nil {
		return nil, err
	}
	b.data = out.Stdout
	b.file, err = object.Read(b.data)
	return b, err
}

// analyse returns a built recipe's code as analysisFlags make it.
func (t *Target) analyse(ctx context.Context, r recipe, b *built) (*object.File, error) {
	t.mu.Lock()
	file := b.analysis
	t.mu.Unlock()
	if file != nil {
		return file, nil
	}
	flags := slices.Concat(analysisFlags, t.backEndFlags(r, true))
	generate, module := t.generate, b.module
	// Outlining never makes the stack shallower, so the baseline without it is no more lenient.
	if b == t.original && (t.Brief || !outlines(b.file)) {
		return t.rules.analysis, nil
	} else if b == t.original && t.pool != nil {
		generate, module = t.fromIR, t.source
	}
	out, err := generate(ctx, module, flags...)
	if err != nil {
		return nil, err
	}
	if file, err = object.Read(out.Stdout); err == nil {
		t.mu.Lock()
		b.analysis = file
		t.mu.Unlock()
	}
	return file, err
}

func (t *Target) measure(file *object.File) Measure {
	if file == nil {
		return Measure{}
	}
	m := Measure{
		Machine: file.Machine, Bytes: file.Bytes(), Kept: file.Bytes(),
		Code: file.Size(object.Code), Data: file.Size(object.Data), Unwind: file.Size(object.Unwind), Zeroed: file.Size(object.Zeroed),
	}
	if t.rules.linked {
		m.Kept = file.Kept(t.rules.unused)
	}
	return m
}

// Measure describes the object, and its stack beside the baseline's.
func (s *State) Measure(ctx context.Context) (Measure, error) {
	b, err := s.build(ctx)
	if err != nil {
		return Measure{}, err
	}
	m := s.t.measure(b.file)
	if s.t.Unsupported != "" {
		return m, nil
	}
	before, after, err := s.t.analyseBoth(ctx, s.recipe, b)
	if err != nil {
		return Measure{}, err
	}
	m.Functions = s.t.functionBytes(b, after)
	depths := after.Depths(s.t.rules.entries)
	for _, d := range depths {
		m.Stack = max(m.Stack, d.Deepest)
	}
	m.StackGrowth, m.GrowthAt = s.t.rules.growth(before.Depths(s.t.rules.entries), depths)
	return m, nil
}

// analyseBoth returns the functions of the baseline and of a candidate.
func (t *Target) analyseBoth(ctx context.Context, r recipe, b *built) (before, after object.Functions, err error) {
	if b.traced != nil {
		return t.rules.functions, b.traced, nil
	}
	var files [2]*object.File
	var errs [2]error
	tasks := []func(){func() { files[0], errs[0] = t.analyse(ctx, recipe{}, t.original) }}
	if b != t.original {
		tasks = append(tasks, func() { files[1], errs[1] = t.analyse(ctx, r, b) })
	}
	together(tasks...)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, nil, err
	}
	return files[0].Functions(), files[len(tasks)-1].Functions(), nil
}
