package irenv

import (
	"context"

	"github.com/burnish-rl/burnish/target"
)

const instructionCount = "IrInstructionCount"

// cost is a measure of a state. It gives four observations, itself and its baselines, and four rewards.
type cost struct {
	// name is that of the measure itself, and stem starts the other names.
	name, stem, help string
	of               func(*State, context.Context) (int64, error)
}

func costs() []cost {
	instructions := func(s *State, _ context.Context) (int64, error) { return int64(s.summary.instructions), nil }
	return []cost{
		{instructionCount, instructionCount, "the number of instructions", instructions},
		{"ObjectTextSizeBytes", "ObjectTextSize", "the bytes of code and constants in the object file", (*State).objectSize},
		{"TextSizeBytes", "TextSize", "the bytes of code and constants in the linked program", (*State).programSize},
	}
}

func (c cost) at(ctx context.Context, s *State, level string) (float64, error) {
	baseline, err := s.baseline(ctx, level)
	if err != nil {
		return 0, err
	}
	n, err := c.of(baseline, ctx)
	return float64(n), err
}

// rewards are CompilerGym's: the fall in a cost, alone, over the cost at -O0, and
// over the fall that -O3 or -Oz achieves.
func rewards() []target.Reward {
	var list []target.Reward
	for _, c := range costs() {
		add := func(name, help string, scale func(context.Context, target.State) (float64, error)) {
			list = append(list, target.Reward{
				Name: name, Help: "the fall in " + c.help + help, Scale: scale,
				Cost: func(ctx context.Context, s target.State) (float64, error) {
					n, err := c.of(s.(*State), ctx)
					return float64(n), err
				},
			})
		}
		add(c.name, "", nil)
		add(c.stem+"Norm", ", as a share of the first state's", func(ctx context.Context, first target.State) (float64, error) {
			start, err := c.at(ctx, first.(*State), "O0")
			return max(start, 1), err
		})
		for _, level := range []string{"O3", "Oz"} {
			add(c.stem+level, ", as a share of the fall at -"+level, func(ctx context.Context, first target.State) (float64, error) {
				start, err := c.at(ctx, first.(*State), "O0")
				if err != nil {
					return 0, err
				}
				end, err := c.at(ctx, first.(*State), level)
				return max(start-end, 1), err
			})
		}
	}
	return list
}
