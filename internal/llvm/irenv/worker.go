package irenv

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
	"github.com/burnish-rl/burnish/internal/llvm/features"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/target"
)

// slice is how long a worker goes on starting passes in one call. The limit on a
// call is thus a limit on one pass, however many a step or a replay has.
const slice = 50 * time.Millisecond

// anonymous replaces a module's names, as in CompilerGym, so that no learner can go by them.
const anonymous = "-"

// WorkerMain returns at once unless this process was started as a worker of an Engine.
func WorkerMain() {
	s := server{}
	proc.Serve(workerKind, func(message []byte) []byte { return pack(s.handle(message)) })
}

// server holds a worker's modules by number.
type server map[int]*module

func (s server) handle(message []byte) (reply, []byte) {
	var q request
	bitcode, err := unpack(message, &q)
	if err == nil && q.Library != "" {
		err = capi.Load(q.Library, q.Major)
	}
	if err != nil {
		return reply{Broken: err.Error()}, nil
	}
	for _, id := range q.Free {
		s.free(id)
	}
	if q.Library != "" {
		ir, err := capi.Parse(anonymous, bitcode)
		if err != nil {
			return reply{Refused: err.Error()}, nil
		}
		s[q.Module] = &module{ir: ir, counter: features.NewCounter(ir)}
	}
	m := s[q.Module]
	if m == nil {
		return reply{Lost: true}, nil
	}
	r, payload, err := m.answer(&q)
	if err != nil || q.View == viewStart {
		s.free(q.Module)
	}
	if err != nil {
		return reply{Refused: err.Error()}, nil
	}
	return r, payload
}

func (s server) free(id int) {
	if m := s[id]; m != nil {
		m.ir.Close()
		delete(s, id)
	}
}

// module is live IR, and what was last found out about it.
type module struct {
	ir      *capi.Module
	counter *features.Counter

	unexamined   int // passes that have run since
	bitcode      xxh3.Uint128
	listing      features.Listing
	printed      bool // no pass has run since the listing was made
	digest       target.Digest
	instructions int
}

func (m *module) answer(q *request) (r reply, payload []byte, err error) {
	if q.View == viewStart {
		r.Triple = m.ir.Triple()
		payload, err = m.makeStart()
		return r, payload, err
	}
	if r.Left, err = m.run(q.Passes); err != nil || r.Left > 0 {
		return r, nil, err
	}
	if err := m.examine(); err != nil {
		return r, nil, err
	}
	r.Digest, r.Instructions = m.digest, m.instructions
	if q.Counts && q.Counted != m.digest {
		r.Counts = m.counter.Count(m.listing)
	}
	switch q.View {
	case viewText:
		payload = []byte(m.print())
	case viewBitcode:
		payload = m.ir.Bitcode()
	case viewGraph:
		payload, err = json.Marshal(features.Programl(m.ir, m.print()))
	}
	return r, payload, err
}

func (m *module) run(list []*passes.Pass) (left int, err error) {
	start := time.Now()
	for i, pass := range list {
		if i > 0 && time.Since(start) > slice {
			return len(list) - i, nil
		}
		m.unexamined, m.printed = m.unexamined+1, false
		if pass.MinSize {
			m.markMinSize()
		}
		if err := m.ir.RunPasses(pass.Pipeline); err != nil {
			return 0, fmt.Errorf("LLVM %d refuses %s: %w", capi.Major(), pass.Pipeline, err)
		}
	}
	return 0, nil
}

func (m *module) markMinSize() {
	for function := range m.ir.Functions() {
		if !function.IsDeclaration() && !function.HasAttribute("optnone") {
			function.AddAttribute("minsize")
			function.AddAttribute("optsize")
		}
	}
}

// examine finds out whether the IR has changed, and verifies it if so. Only the text can
// tell, since bitcode also shows the history of LLVM's tables. But most single passes change
// nothing, and bitcode that is the same says so in a fraction of the time.
func (m *module) examine() error {
	before, ran := m.bitcode, m.unexamined
	if m.listing != "" && ran == 0 {
		return nil
	}
	m.bitcode, m.unexamined = xxh3.Uint128{}, 0
	if ran <= 1 {
		if m.bitcode = xxh3.Hash128(m.ir.Bitcode()); m.bitcode == before {
			return nil
		}
	}
	digest := target.Digest(xxh3.HashString128(string(m.print())).Bytes())
	if digest == m.digest {
		return nil
	}
	m.digest, m.instructions = digest, m.listing.Instructions()
	return m.ir.Verify()
}

func (m *module) print() features.Listing {
	if !m.printed {
		m.listing, m.printed = features.Listing(m.ir.String()), true
	}
	return m.listing
}

func (m *module) makeStart() ([]byte, error) {
	m.ir.StripDebugInfo()
	if err := m.ir.Verify(); err != nil {
		return nil, err
	}
	m.ir.Rename(anonymous)
	if m.builtAtO0() {
		for function := range m.ir.Functions() {
			function.RemoveAttribute("optnone")
			function.RemoveAttribute("noinline")
		}
	}
	return m.ir.Bitcode(), nil
}

// builtAtO0 tells the marks that clang -O0 puts on every function, and which would
// turn every pass off, from those that a programmer put on some.
func (m *module) builtAtO0() bool {
	optnone := false
	for function := range m.ir.Functions() {
		if function.IsDeclaration() {
			continue
		}
		if !function.HasAttribute("noinline") && !function.HasAttribute("alwaysinline") {
			return false
		}
		optnone = optnone || function.HasAttribute("optnone")
	}
	return optnone
}
