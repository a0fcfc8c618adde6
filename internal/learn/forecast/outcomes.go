package forecast

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// The atoms are part of the policy format. One at z stands for knee·sinh(z) stakes, so they
// lie at 0, ±0.1, ±0.3, ±0.6 and so on to ±15: most moves change little, and a few change much.
const (
	atoms  = 15
	middle = atoms / 2
	reach  = 5.6
	knee   = 0.113
)

// failure is the reward, in stakes, that a failed move counts as: it spoils whatever it is made with.
const failure = -3

// Outcomes lists the rewards that a forecast gives probabilities to, in stakes and in rising order.
func Outcomes() (rewards [atoms]float64) {
	for i := range rewards {
		rewards[i] = outcome(i)
	}
	return rewards
}

func outcome(atom int) float64 { return knee * math.Sinh(reach*float64(atom-middle)/middle) }

// spread shares a weight between the two atoms around a try's reward, so that its mean is kept.
func spread(row []float32, try learn.Try, weight float32) {
	reward := float64(try.Reward / try.Stake)
	if try.Failed {
		reward = failure
	}
	reward = min(max(reward, outcome(0)), outcome(atoms-1))
	below := min(max(int(math.Floor(math.Asinh(reward/knee)*middle/reach))+middle, 0), atoms-2)
	share := float32((reward - outcome(below)) / (outcome(below+1) - outcome(below)))
	row[below] += weight * (1 - share)
	row[below+1] += weight * share
}

// Made reports whether a policy is one of this algorithm's.
func Made(p *policy.Policy) bool {
	arch := &p.Actor.Arch
	return p.Algorithm == Name && p.World == nil && p.Dreamt == nil && arch.Head == model.Distributional && arch.Atoms == atoms
}
