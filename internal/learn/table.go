package learn

import "slices"

// huge bounds a setting that has no natural limit, within what a float32 holds.
const huge = 1e30

// sharedSettings are read by the loop for every algorithm.
func sharedSettings() []Setting {
	return append([]Setting{
		Float("gamma", 0.99, 0, 1, "discount of later rewards").Carried(),
		Float("learning-rate", 0.001, 0, huge, "Adam's step size at the start"),
		Float("rate-decay", 1, 0, 1, "share of the learning rate that is gone, linearly, by the last step"),
		Float("adam-epsilon", 1e-5, 1e-12, 1, "added to the divisor in Adam"),
		Float("max-grad-norm", 10, 0, huge, "gradients are clipped to this norm; 0 for no clipping"),
		Int("batch-size", 64, 1, 1<<16, "steps in each gradient step", For(Graphs, 16)),
		Int("envs", 1, 1, 1024, "environments that are stepped side by side").Only(Online),
		Sizes("hidden", "128,128", "widths of the hidden layers", For(Images, "128")).Inherited(),
		Word("activation", []string{"relu", "tanh"}, "function after each hidden layer: relu or tanh").Inherited(),
		Int("graph-rounds", 5, 1, 16, "rounds of message passing over a graph").Only(Graphs).Inherited(),
		Int("graph-width", 32, 1, 1024, "features of a graph's node, and of a site").Only(Graphs).Inherited(),
		Word("scaling", []string{"auto", "log", "none"}, "how observations are scaled: log takes the logarithm of counts, auto also standardizes, none does neither").Inherited(),
		Float("reward-scale", 1, 1/huge, huge, "multiplies rewards").Inherited(),
		Float("reward-clip", 0, 0, huge, "bounds rewards after scaling; 0 for no bound").Inherited(),
		Int("eval-every", 0, 0, 1<<30, "steps between evaluations in the environment; 0 for none, or ten in an offline run"),
		Bool("keep-best", true, "the result is the best policy of those evaluations, not the last", For(DataAlone, false)),
		Int("eval-episodes", 20, 1, 1<<16, "episodes in each periodic evaluation", For(Graphs, 10), For(Counts, 10)),
	}, networkSettings()...)
}

// RolloutSettings is the table of an on-policy algorithm that adds these settings.
func RolloutSettings(own ...Setting) []Setting {
	return slices.Concat(own, []Setting{
		Int("rollout-steps", 128, 1, 1<<16, "steps of each environment in a rollout", For(Sites, 8), For(Graphs, 16)),
		Int("epochs", 8, 1, 1000, "passes over each rollout", For(Images, 4), For(Graphs, 4), For(Counts, 4)),
		Float("gae-lambda", 0.95, 0, 1, "λ of generalized advantage estimation", For(Sites, 0.5)),
		Float("reward-knee", 0, 0, huge, "scaled rewards beyond this size count by their logarithm; 0 for none", For(Sites, 0.2)),
		Float("loss-limit", 0, 0, huge, "the most that a negative reward counts, after the knee; 0 for no limit", For(Sites, 0.06)),
		Bool("normalize-rewards", true, "divide rewards by the standard deviation of the discounted return").Inherited(),
	}, sharedSettings())
}

// ReplaySettings is the table of an off-policy algorithm that adds these settings.
func ReplaySettings(own ...Setting) []Setting {
	return slices.Concat(own, []Setting{
		Int("buffer-size", 100_000, 1, 1<<30, "states that the replay buffer keeps, besides those of datasets", For(Graphs, 2000)).Only(Online),
		Int("warm-up", 1000, 0, 1<<30, "steps that are gathered before learning starts; datasets count", For(Graphs, 200)).Only(Online),
		Float("updates-per-step", 0.25, 1e-6, 1000, "gradient steps for each step of an environment").Only(Online),
		offlineShareSetting(), bestReturnSetting(),
		Int("n-step", 5, 1, 1000, "rewards that are summed before bootstrapping", For(DataAlone, 1), For(Images, 3), For(Graphs, 3), For(Counts, 3)),
		Int("target-every", 250, 1, 1<<30, "gradient steps between updates of the target networks"),
		Float("tau", 1, 1e-9, 1, "how far an update moves the target networks; 1 copies"),
		Bool("offline", false, "learn from --data alone, and play in --env only to draw the curve"),
		Bool("unit-rewards", false, "divide rewards by their root mean square in the datasets").Inherited(),
		Int("time-limit", 0, 0, 1<<30, "length at which a logged episode that is marked terminal was only cut short; 0 for none"),
		Bool("drop-last", false, "leave out the last step of a logged episode that was cut short, as when its last observation is missing"),
	}, sharedSettings())
}

// ImitationSettings is the table of an algorithm that Imitates, and adds these settings.
func ImitationSettings(own ...Setting) []Setting {
	return slices.Concat(own, slices.DeleteFunc(sharedSettings(), func(s Setting) bool {
		return slices.Contains([]string{"gamma", "envs", "reward-scale", "reward-clip"}, s.Name)
	}))
}

// ActorRateSetting is the learning rate of an actor beside its critics.
func ActorRateSetting() Setting {
	return Float("actor-rate", 0, 0, huge, "the actor's learning rate at the start; 0 for --learning-rate")
}

// EpsilonSettings are those of an algorithm whose actor gives Q-values, and so explores ε-greedily.
func EpsilonSettings() []Setting {
	return []Setting{
		Float("epsilon-start", 1, 0, 1, "chance of a random action at the first step", For(FineTuning, 0.1)).Only(Online),
		Float("epsilon-end", 0.05, 0, 1, "chance of a random action once it has fallen").Only(Online),
		Float("epsilon-decay", 0.2, 0, 1, "share of the run over which the chance of a random action falls").Only(Online),
	}
}

// OfflineDefaults gives an algorithm with ReplaySettings the defaults that suit fixed data.
func (a *Algorithm) OfflineDefaults() {
	a.Default("batch-size", 128, For(Graphs, 16), For(Images, 64))
	a.Default("updates-per-step", 0.25, For(Continuous, 1))
	a.Default("n-step", 1)
	a.Default("target-every", 1)
	a.Default("tau", 0.005)
	a.Default("unit-rewards", true)
	a.forData = true
}
