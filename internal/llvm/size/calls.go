package size

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
)

// Rough sizes, in bytes, of an instruction of the IR, of a call, and of each of its arguments.
const (
	instructionBytes = 3
	callBytes        = 5
	argumentBytes    = 2
)

// stakeFeature is the unit in which a policy forecasts what a move at a node saves, in percent
// of the object. Most moves on a function shake it, so that its size changes as the root of its length.
const stakeFeature = "stake"

// The stake of a setting, and the bytes that a function has at least, for its own stake.
const (
	fileStake  = 1
	leastBytes = 16
)

// calleeFeatures say what inlining a function would do, and callFeatures what is particular to one call.
func calleeFeatures() []string {
	return []string{
		"log-parameters", "log-allocas", "log-blocks", "log-cases", "log-tail-calls", "bytes-per-instruction",
		"log-inlined-calls", "log-calling-functions", "constant-arguments", "used-results", "tail-called", "log-callers-bytes",
		"inlining-saves", "keeping-saves",
	}
}

func callFeatures() []string {
	return []string{"log-caller-bytes", "call-stays", "call-decision", "result-used", "tail-call", "log-constant-arguments"}
}

// bytesOf is the size of a function in the baseline, or a guess if it has none there.
func (d *drawing) bytesOf(name string) int {
	if code := d.base.measured[name]; code != nil {
		return code.Bytes
	} else if f := d.t.graph.functions[name]; f != nil {
		return instructionBytes * f.Instructions
	}
	return 0
}

func (d *drawing) stakeOf(name string) float32 {
	return float32(100*math.Sqrt(float64(d.bytesOf(name)+leastBytes))) / float32(max(d.whole.Kept, 1))
}

// asCallee takes the function as the baseline has it, and as the input does.
func (d *drawing) asCallee(f, input *transform.Function, code *object.Function) []float32 {
	sites, left := d.t.graph.sites[f.Name], len(d.base.graph.sites[f.Name])
	var constants, used, last, callersBytes int
	callers := map[string]bool{}
	for _, at := range sites {
		constants, used, last = constants+at.Constants, used+int(truth(at.Used)), last+int(truth(at.Last))
		callers[at.caller], callersBytes = true, callersBytes+d.bytesOf(at.caller)
	}
	bytes, inlined := d.bytesOf(f.Name), max(len(sites)-left, 0)
	eachCall := bytes - code.Unwind - callBytes - argumentBytes*input.Parameters
	inlining, keeping := -left*eachCall, inlined*eachCall
	if code.Bytes == 0 {
		keeping -= bytes + leastBytes
	} else if d.t.removable(input) {
		inlining += bytes
	}
	return []float32{
		magnitude(input.Parameters), magnitude(f.Allocas), magnitude(f.Blocks), magnitude(f.Cases), magnitude(f.LastCalls), share(code.Bytes-code.Unwind, f.Instructions),
		magnitude(inlined), magnitude(len(callers)), share(constants, len(sites)), share(used, len(sites)), share(last, len(sites)), magnitude(callersBytes / max(len(sites), 1)),
		signedMagnitude(inlining), signedMagnitude(keeping),
	}
}

func (d *drawing) asCall(at site) []float32 {
	stays := slices.ContainsFunc(d.base.graph.sites[at.Callee], func(other site) bool { return other.caller == at.caller })
	return []float32{
		magnitude(d.bytesOf(at.caller)), truth(stays), decision(d.recipe.calls, at.Key), truth(at.Used), truth(at.Last), magnitude(at.Constants),
	}
}

// decision is 1 for always, -1 for never, and 0 where the inliner decides.
func decision(decisions map[string]bool, site string) float32 {
	if always, decided := decisions[site]; decided {
		return 2*truth(always) - 1
	}
	return 0
}

func signedMagnitude(n int) float32 { return magnitude(n) - magnitude(-n) }
