package features

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
)

// Counter counts one module again and again as passes change it. It walks only
// the functions whose text is new.
type Counter struct {
	module *capi.Module
	known  map[xxh3.Uint128]*Counts
	// integers is safe to keep, since LLVM frees an integer constant only with its context.
	integers map[capi.Value]integer
	operands []capi.Value
}

// integer is what Autophase asks of an integer constant.
type integer struct {
	bits      int
	zero, one bool
}

// NewCounter returns a counter that is valid until the module is closed.
func NewCounter(m *capi.Module) *Counter {
	return &Counter{module: m, integers: map[capi.Value]integer{}}
}

// Count returns the counts of the module, whose present text is the listing.
func (c *Counter) Count(listing Listing) *Counts {
	var total Counts
	bodies := slices.Collect(listing.bodies())
	known := make(map[xxh3.Uint128]*Counts, len(bodies))
	for function := range c.module.Functions() {
		total[totalFuncs]++ // declarations too, whatever CompilerGym's description says
		if function.IsDeclaration() {
			continue
		}
		key := xxh3.HashString128(bodies[0])
		counts := c.known[key]
		if counts == nil {
			counts = c.function(function)
		}
		known[key], bodies = counts, bodies[1:]
		total.add(counts)
	}
	c.known = known
	for _, op := range []opcode{opGetElementPtr, opLoad, opStore, opCall, opInvoke, opAlloca} {
		total[totalMemInst] += total[op]
	}
	return &total
}

func (c *Counter) function(function capi.Value) *Counts {
	type node struct {
		block      capi.Block
		successors []capi.Block
	}
	var n Counts
	var nodes []node
	// Two edges from one block are two predecessors, and each is critical.
	predecessors := map[capi.Block]int{}
	for block := range function.Blocks() {
		successors := successorsOf(c.block(&n, block))
		for _, next := range successors {
			predecessors[next]++
		}
		nodes = append(nodes, node{block, successors})
	}
	for _, b := range nodes {
		n.countDegrees(predecessors[b.block], len(b.successors))
		for _, next := range b.successors {
			n.countIf(criticalCount, len(b.successors) > 1 && predecessors[next] > 1)
		}
	}
	return &n
}

func successorsOf(terminator capi.Value) []capi.Block {
	list := make([]capi.Block, terminator.Successors())
	for i := range list {
		list[i] = terminator.Successor(i)
	}
	return list
}

func (c *Counts) countIf(which counter, condition bool) {
	if condition {
		c[which]++
	}
}

func (c *Counts) countDegrees(in, out int) {
	c[numEdges] += int32(out)
	c.countIf(oneSuccessor, out == 1)
	c.countIf(twoSuccessor, out == 2)
	c.countIf(onePred, in == 1)
	c.countIf(twoPred, in == 2)
	c.countIf(morePreds, in > 2)
	c.countIf(onePredOneSuc, in == 1 && out == 1)
	c.countIf(onePredTwoSuc, in == 1 && out == 2)
	c.countIf(twoPredOneSuc, in == 2 && out == 1)
	c.countIf(twoEach, in == 2 && out == 2)
}

// block counts a block's instructions, and returns the last.
func (c *Counter) block(n *Counts, block capi.Block) (terminator capi.Value) {
	var size, phis, incoming int32
	for instruction := range block.Instructions() {
		op := opcodeOf(instruction)
		operands := c.operandsToCheck(instruction, op)
		constant := false
		for _, operand := range operands {
			// Most operands are the instruction just before, which saves asking.
			if operand != terminator && c.constant(n, operand) {
				constant = true
			}
		}
		n[op]++
		n.countIf(testUnary, op.isUnary())
		n.countIf(binaryConstArg, constant && op.isBinary())
		n.countIf(uncondBranches, op == opBr && len(operands) == 0)
		n.countIf(returnInt, op == opCall && directCallee(instruction) != 0 && instruction.Type().IntegerBits() > 0)
		if op == opPHI {
			phis, incoming = phis+1, incoming+int32(len(operands))
		}
		size, terminator = size+1, instruction
	}
	n[totalBlocks]++
	n[totalInsts] += size
	n[argsPhi] += incoming
	n.countIf(beginPhi, phis > 0) // blocks, whatever the name says
	n.countIf(bbNoPhi, phis == 0)
	n.countIf(bb03Phi, phis > 0 && phis <= 3)
	n.countIf(bbHiPhi, phis > 3)
	n.countIf(bbNumArgsLo, incoming > 0 && incoming <= 5)
	n.countIf(bbNumArgsHi, incoming > 5)
	n.countIf(blockLow, size < 15)
	n.countIf(blockMid, size >= 15 && size <= 500)
	return terminator
}

// operandsToCheck leaves out the operands that can only be addresses or blocks.
func (c *Counter) operandsToCheck(instruction capi.Value, op opcode) []capi.Value {
	list := c.operands[:0]
	switch {
	case op == opLoad, op == opBr && instruction.Successors() == 1:
	case op == opStore, op == opAlloca, op == opBr, op.isCast():
		list = append(list, instruction.Operand(0))
	case op.isBinary(), op == opICmp:
		list = append(list, instruction.Operand(0), instruction.Operand(1))
	default:
		list = operandsOf(list, instruction, op)
	}
	c.operands = list
	return list
}

// constant counts an operand that is an integer constant, and reports whether it is a constant of any type.
func (c *Counter) constant(n *Counts, operand capi.Value) bool {
	value, ok := c.integers[operand]
	if !ok {
		if kind := operand.Kind(); kind != capi.KindInteger {
			return capi.IsConstantKind(kind)
		}
		// Bytes, and vectors of equal integers, may have this kind too.
		if value.bits = operand.Type().IntegerBits(); value.bits > 0 {
			value.zero, value.one = operand.IsInteger(0), operand.IsInteger(1)
		}
		c.integers[operand] = value
	}
	n.countIf(const32Bit, value.bits == 32)
	n.countIf(const64Bit, value.bits == 64)
	n.countIf(numConstZeroes, value.zero)
	n.countIf(numConstOnes, value.one)
	return true
}

// directCallee is CallBase::getCalledFunction. A call of another type than its
// callee went through a cast in LLVM 10, and so is not direct.
func directCallee(call capi.Value) capi.Value {
	if callee := call.Callee(); callee != 0 && callee.ValueType() == call.CalledType() {
		return callee
	}
	return 0
}
