package transform

import (
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
)

// Arrangement is an edit that changes no instruction's meaning, and sways the
// back end's layout of blocks and choice of registers.
type Arrangement int

const (
	// EvenWeights makes all ways out of a block equally likely, so that code in
	// loops counts little more than other code, as is right for size.
	EvenWeights Arrangement = iota + 1
	// ForwardWeights makes the next block in the source's order the likely one.
	ForwardWeights
	// SomeWeights favours a random successor of a few random blocks.
	SomeWeights
	// AllWeights favours a random successor of every block.
	AllWeights
	// MoveBlocks puts a few random blocks behind one of their predecessors.
	MoveBlocks
	// Commute swaps the operands of a few random commutative instructions.
	Commute
)

// chooser is a random source whose sequence is fixed for ever, since recipes hold its seeds.
type chooser struct{ source *rand.PCG }

func (c chooser) below(n int) int { return int(c.source.Uint64() % uint64(n)) }

// few calls do with one to four indices below n.
func (c chooser) few(n int, do func(int)) {
	if n == 0 {
		return
	}
	for range 1 + c.below(min(1+n/4, 4)) {
		do(c.below(n))
	}
}

func arrange(f capi.Value, how Arrangement, seed uint64) {
	random := chooser{rand.NewPCG(seed, uint64(how))}
	blocks := slices.Collect(f.Blocks())
	switch how {
	case EvenWeights, ForwardWeights, SomeWeights, AllWeights:
		weigh(blocks, how, random)
	case MoveBlocks:
		random.few(len(blocks), func(i int) {
			if last := blocks[i].Terminator(); last.Successors() > 0 {
				if next := last.Successor(random.below(last.Successors())); next != blocks[i] {
					next.MoveAfter(blocks[i])
				}
			}
		})
	case Commute:
		commute(blocks, random)
	}
}

func weigh(blocks []capi.Block, how Arrangement, random chooser) {
	var forks []int
	for i, b := range blocks {
		if last := b.Terminator(); last.Successors() > 1 && !slices.Contains([]int{opInvoke, opCallBr, opIndirectBr}, last.Opcode()) {
			forks = append(forks, i)
		}
	}
	favour := func(fork int, weight func(i int, to capi.Block) uint32) {
		last := blocks[fork].Terminator()
		weights := make([]uint32, last.Successors())
		for i := range weights {
			weights[i] = max(weight(i, last.Successor(i)), 1)
		}
		last.SetBranchWeights(weights)
	}
	gamble := func(k int) {
		likely, odds := random.below(blocks[forks[k]].Terminator().Successors()), []uint32{2, 5, 30}[random.below(3)]
		favour(forks[k], func(i int, _ capi.Block) uint32 { return odds * one(i == likely) })
	}
	if how == SomeWeights {
		random.few(len(forks), gamble)
		return
	}
	for k, fork := range forks {
		if how == AllWeights {
			gamble(k)
			continue
		}
		favour(fork, func(_ int, to capi.Block) uint32 {
			return 2 * one(how == ForwardWeights && fork+1 < len(blocks) && to == blocks[fork+1])
		})
	}
}

func one(holds bool) uint32 {
	if holds {
		return 1
	}
	return 0
}

func commute(blocks []capi.Block, random chooser) {
	const opAdd, opMul, opAnd, opOr, opXor = 8, 12, 23, 24, 25
	var found []capi.Value
	for _, b := range blocks {
		for v := range b.Instructions() {
			if slices.Contains([]int{opAdd, opMul, opAnd, opOr, opXor}, v.Opcode()) && !capi.IsConstantKind(v.Operand(1).Kind()) {
				found = append(found, v)
			}
		}
	}
	random.few(len(found), func(i int) { found[i].SwapOperands() })
}
