package dream

import (
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/ppo"
)

// Name is that of the Controller.
const Name = "dream"

// Controller returns PPO with the defaults that suit a dream. Its temperature is for whoever makes the environment.
func Controller() *learn.Algorithm {
	a := ppo.Algorithm().Extend(func(*learn.Learner) error { return nil },
		learn.Float(Temperature, defaultTemperature, 0, mostTemperature, temperatureHelp))
	a.Name, a.Help = Name, "PPO inside a world model, with no real step: its policy acts in the real environment"
	// A dream's graph is a list of moves with no edges, and its steps are cheap.
	a.Default("graph-rounds", 1)
	a.Default("graph-width", 16)
	a.Default("hidden", "64,64", learn.For(learn.Graphs, "32"))
	a.Default("envs", 8)
	a.Default("rollout-steps", 128, learn.For(learn.Graphs, 64))
	a.Default("batch-size", 128, learn.For(learn.Graphs, 64))
	a.Default("epochs", 8, learn.For(learn.Graphs, 3))
	a.Default("learning-rate", 0.001, learn.For(learn.Graphs, 0.003))
	a.Default("gamma", 0.99, learn.For(learn.Continuous, 0.95), learn.For(learn.Graphs, 0.9))
	a.Default("entropy-weight", 0.01, learn.For(learn.Continuous, 0), learn.For(learn.Sites, 0.3))
	a.Default("scaling", "none")
	return a
}
