package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/report"
)

// rewordForWorlds changes the help of the two algorithms whose files are not as the others'.
func rewordForWorlds(cmd *cobra.Command) {
	switch cmd.Name() {
	case dream.ModelName:
		cmd.Use = dream.ModelName + " [--env ENV] [--data DATASET]... --steps N -o WORLD_MODEL"
		cmd.Example = `  burnish train world-model --env CartPole-v1 --steps 20000 -o world.safetensors
  burnish train world-model --env onnx-v0 --option reward=time-share --tasks models.txt --steps 1000 --guided 0.7 -o world.safetensors`
		cmd.Flag("output").Usage = "the world model's `FILE`, such as NAME.safetensors"
		cmd.Flag("from").Usage = "start from the weights of a `WORLD_MODEL`"
	case dream.Name:
		cmd.Use = dream.Name + " --from WORLD_MODEL --steps N -o POLICY"
		cmd.Example = `  burnish train dream --from world.safetensors --steps 100000 --temperature 1.5 -o policy.safetensors
  burnish train dream --env world:world.safetensors --from policy.safetensors --steps 100000 -o longer.safetensors`
		for _, name := range []string{"data", "task", "tasks", "skip-task"} {
			cmd.Flag(name).Hidden = true
		}
		cmd.Flag("env").Usage = "the world model as `world:FILE`, when --from is a policy"
		cmd.Flag("steps").Usage = "train for `N` imagined steps"
		cmd.Flag("from").Usage = "the `WORLD_MODEL` to train in; or, with --env world:FILE, a policy to go on from"
	}
}

func (a *app) scoreModel() *cobra.Command {
	return &cobra.Command{
		Use:     "score WORLD_MODEL DATASET",
		Short:   "Measure how well a world model predicts a dataset",
		Example: "  burnish policy score world.safetensors other-episodes --json",
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := experiment.Score(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			return a.printEvidence(r)
		},
	}
}

// worldSummary describes the world model that a policy is or holds.
type worldSummary struct {
	world.Config
	Env        string `json:"env,omitempty"`
	Parameters int    `json:"parameters"`
}

func summarizeWorld(p *policy.Policy) *worldSummary {
	m := p.Model()
	if m == nil {
		return nil
	}
	s := &worldSummary{m.Config, cmp.Or(p.Dreamt, p).Env, m.Params.Len() + m.Encoder.Params.Len()}
	s.Means = nil
	return s
}

func describeWorld(p *policy.Policy, line func(name, text string)) {
	s := summarizeWorld(p)
	if s == nil {
		return
	}
	line("world model", fmt.Sprintf("of %s, from %s real steps", cmp.Or(s.Env, "a dataset"), report.Number(float64(s.RealSteps))))
	line("", fmt.Sprintf("z of %d, %d units, %d Gaussians, %s parameters", s.Latent, s.Memory, s.Gaussians, report.Number(float64(s.Parameters))))
	if s.HeldOut != nil {
		line("", "held-out "+report.PredictionVerdict(s.HeldOut))
	}
	if starts := p.Model().Starts; starts != nil {
		line("dreams", fmt.Sprintf("start in %d real states, and last up to %d steps", starts.Len(), s.Horizon))
	}
}
