package policy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// maxCandidates bounds the memory of one choice.
const maxCandidates = 1024

// DrawCandidates gives the Candidates of a policy that chooses among n actions of some size.
// The first is the likeliest action. They are the same in every state, so that the policy is deterministic.
func DrawCandidates(n, size int) (noise []float32) {
	rng := rand.New(rand.NewPCG(uint64(n), uint64(size)))
	for i := range n * size {
		if noise = append(noise, 0); i >= size {
			noise[i] = float32(rng.NormFloat64())
		}
	}
	return noise
}

// Critics lists the networks that value continuous actions, in the order of their names.
func (p *Policy) Critics() (critics []*model.Network) {
	for _, name := range slices.Sorted(maps.Keys(p.Networks)) {
		if n := p.Networks[name]; n.Arch.Head == model.ActionValue {
			critics = append(critics, n)
		}
	}
	return critics
}

func (p *Policy) checkCandidates() error {
	n, size := len(p.Candidates), p.Actor.Spaces.ActionSize()
	if n > 0 && (p.Actor.Arch.Head != model.Squashed || n%size != 0 || n/size > maxCandidates || len(p.Critics()) == 0) {
		return fmt.Errorf("its candidates need a squashed head, a critic, and up to %d rows as long as an action", maxCandidates)
	}
	return nil
}

// bestCandidate takes the action in each row that the critics value most.
func (a *Agent) bestCandidate(g model.Normal) nn.Var {
	rows, size := g.Mean.Rows(), g.Mean.Cols()
	k := len(a.policy.Candidates) / size
	noise := a.tape.Const(1, k*size, a.policy.Candidates).RepeatRows(rows).Reshape(-1, size)
	actions := g.Mean.RepeatRows(k).Add(g.LogStd.Exp().RepeatRows(k).Mul(noise)).Tanh()
	best := a.leastValue(actions).Reshape(rows, k).ArgMax(nil)
	for i := range best {
		best[i] += int32(i * k)
	}
	return actions.Gather(best)
}
