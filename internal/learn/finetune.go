package learn

import (
	"context"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// Carried marks a setting that a critic's values rest on, or whose value a run learns. A run that
// starts from a policy has the policy's as its default.
func (s Setting) Carried() Setting {
	s.carried = true
	return s
}

// Carry makes one of the algorithm's settings Carried.
func (a *Algorithm) Carry(name string) {
	a.Settings[slices.IndexFunc(a.Settings, func(s Setting) bool { return s.Name == name })].carried = true
}

// Learns has the policy keep the latest value of a setting that training moves, such as a temperature.
func (l *Learner) Learns(setting string, value func() float32) {
	if l.learned == nil {
		l.learned = map[string]func() float32{}
	}
	l.learned[setting] = value
}

func (l *Learner) learnedValues() map[string]float32 {
	values := map[string]float32{}
	for name, value := range l.learned {
		if x := value(); finite(x) {
			values[name] = x
		}
	}
	return values
}

// carry fills in the Carried settings that the user left out from the policy that a new run starts from.
// A value that this algorithm does not take is passed over, since another may mean something else by the name.
func (r *run) carry(from *policy.Policy) {
	if from == nil || r.config.Resume || r.values["transfer"] == "encoder" {
		return
	}
	for _, s := range r.config.Algorithm.Settings {
		text := from.Settings[s.Name]
		if x, learned := from.Learned[s.Name]; learned {
			text = strconv.FormatFloat(float64(x), 'g', 4, 32)
		}
		_, given := r.values[s.Name]
		if value, err := s.Parse(text); s.carried && !given && err == nil {
			r.values[s.Name] = value
		}
	}
}

// startFineTuning refuses a mixture that cannot be had, warns of what may lose a policy's skill, and opens the ledger of regret.
func (r *run) startFineTuning(ctx context.Context) error {
	c := &r.config
	if !r.online() || !c.Algorithm.declares("offline-share") {
		return nil
	}
	_, given := c.Settings["offline-share"]
	switch share := r.values.float64("offline-share"); {
	case given && share > 0 && len(c.Data) == 0:
		return fault.Inputf("--offline-share %g is the share of a batch that comes from datasets, and there are none; give --data, or leave the flag out", share)
	case share == 1:
		r.note("with --offline-share 1 no step of the environment is learned from; to spare those steps, give --offline")
	}
	if from, name := c.From, r.learner.fromName; from != nil {
		if c.Algorithm.forData && len(c.Data) == 0 {
			r.note("without --data, %s learns from the new steps alone, and may forget what %s knows of other states; give the datasets that it was trained on, if you have them",
				c.Algorithm.Name, name)
		}
		if critics := r.learner.Critics; len(critics) > 0 && critics[0] != r.learner.Actor && from.Networks["q1"] == nil {
			r.note("%s has no critic that %s can take over, so its policy may get worse while a new one learns; train that first with --data and --offline", name, c.Algorithm.Name)
		} else if was := from.Settings["gamma"]; was != "" && was != r.values["gamma"] && r.values.Word("transfer") == "all" {
			r.note("%s learned its values with --gamma %s, and must learn them again for %s", name, was, r.values["gamma"])
		}
	}
	return r.openLedger(ctx)
}
