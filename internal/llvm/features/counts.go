// Package features computes CompilerGym's views of a module: Autophase, InstCount
// and the ProGraML graph, with their quirks. It reads IR and never changes it,
// and knows nothing of episodes.
package features

import "strings"

// Counts holds every counter that Autophase or InstCount is made of. Those of a
// module are the sum of its functions'.
type Counts [counters]int32

// counter indexes Counts. The first ones are the opcodes.
type counter = opcode

// The names are Autophase's.
const (
	totalInsts counter = opcodes + iota
	totalBlocks
	totalFuncs
	totalMemInst
	bbNumArgsHi
	bbNumArgsLo
	onePred
	onePredOneSuc
	onePredTwoSuc
	oneSuccessor
	twoPred
	twoPredOneSuc
	twoEach
	twoSuccessor
	morePreds
	bb03Phi
	bbHiPhi
	bbNoPhi
	beginPhi
	returnInt
	criticalCount
	numEdges
	const32Bit
	const64Bit
	numConstZeroes
	numConstOnes
	uncondBranches
	binaryConstArg
	blockMid
	blockLow
	argsPhi
	testUnary
	counters
)

var autophase = [...]struct {
	name    string
	counter counter
}{
	{"BBNumArgsHi", bbNumArgsHi}, {"BBNumArgsLo", bbNumArgsLo},
	{"onePred", onePred}, {"onePredOneSuc", onePredOneSuc}, {"onePredTwoSuc", onePredTwoSuc}, {"oneSuccessor", oneSuccessor},
	{"twoPred", twoPred}, {"twoPredOneSuc", twoPredOneSuc}, {"twoEach", twoEach}, {"twoSuccessor", twoSuccessor},
	{"morePreds", morePreds}, {"BB03Phi", bb03Phi}, {"BBHiPhi", bbHiPhi}, {"BBNoPhi", bbNoPhi}, {"BeginPhi", beginPhi},
	{"BranchCount", opBr}, {"returnInt", returnInt}, {"CriticalCount", criticalCount}, {"NumEdges", numEdges},
	{"const32Bit", const32Bit}, {"const64Bit", const64Bit}, {"numConstZeroes", numConstZeroes}, {"numConstOnes", numConstOnes},
	{"UncondBranches", uncondBranches}, {"binaryConstArg", binaryConstArg},
	{"NumAShrInst", opAShr}, {"NumAddInst", opAdd}, {"NumAllocaInst", opAlloca}, {"NumAndInst", opAnd},
	{"BlockMid", blockMid}, {"BlockLow", blockLow},
	{"NumBitCastInst", opBitCast}, {"NumBrInst", opBr}, {"NumCallInst", opCall}, {"NumGetElementPtrInst", opGetElementPtr},
	{"NumICmpInst", opICmp}, {"NumLShrInst", opLShr}, {"NumLoadInst", opLoad}, {"NumMulInst", opMul}, {"NumOrInst", opOr},
	{"NumPHIInst", opPHI}, {"NumRetInst", opRet}, {"NumSExtInst", opSExt}, {"NumSelectInst", opSelect}, {"NumShlInst", opShl},
	{"NumStoreInst", opStore}, {"NumSubInst", opSub}, {"NumTruncInst", opTrunc}, {"NumXorInst", opXor}, {"NumZExtInst", opZExt},
	{"TotalBlocks", totalBlocks}, {"TotalInsts", totalInsts}, {"TotalMemInst", totalMemInst}, {"TotalFuncs", totalFuncs},
	{"ArgsPhi", argsPhi}, {"testUnary", testUnary},
}

// AutophaseNames names the 56 elements of Autophase.
func AutophaseNames() []string {
	names := make([]string, len(autophase))
	for i, feature := range autophase {
		names[i] = feature.name
	}
	return names
}

// Autophase returns the features of Huang et al. (2019), as CompilerGym computes them.
func (c *Counts) Autophase() []int64 {
	values := make([]int64, len(autophase))
	for i, feature := range autophase {
		values[i] = int64(c[feature.counter])
	}
	return values
}

// InstCountNames names the 70 elements of InstCount. InstCountNorm lacks the first.
func InstCountNames() []string {
	return strings.Fields("TotalInsts TotalBlocks TotalFuncs " + opcodeNames)
}

// InstCount returns the numbers of instructions, blocks and functions, and of each opcode.
func (c *Counts) InstCount() []int64 {
	values := append(make([]int64, 0, 3+opcodes), int64(c[totalInsts]), int64(c[totalBlocks]), int64(c[totalFuncs]))
	for _, n := range c[:opcodes] {
		values = append(values, int64(n))
	}
	return values
}

// InstCountNorm returns the rest of InstCount over its first element.
func (c *Counts) InstCountNorm() []float32 {
	counts := c.InstCount()
	values := make([]float32, len(counts)-1)
	for i, n := range counts[1:] {
		values[i] = float32(float64(n) / float64(max(counts[0], 1)))
	}
	return values
}

func (c *Counts) add(other *Counts) {
	for i, n := range other {
		c[i] += n
	}
}
