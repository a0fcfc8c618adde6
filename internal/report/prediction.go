package report

import (
	"fmt"
	"io"

	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/words"
)

// Prediction is the evidence of a world model on a dataset.
type Prediction struct {
	Command string        `json:"command"` // "policy score"
	Version string        `json:"version"`
	Model   string        `json:"model"`
	Dataset string        `json:"dataset"`
	Errors  *world.Errors `json:"prediction"`
	Notes   []string      `json:"notes,omitempty"`
}

// WriteJSON writes the errors as one JSON object.
func (r *Prediction) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteSummary writes a few lines for a terminal.
func (r *Prediction) WriteSummary(w io.Writer) error {
	return writeLines(w, r.Model+" on "+r.Dataset+"   "+PredictionVerdict(r.Errors), append(predictionLines(r.Errors, "episode"), r.Notes...))
}

// PredictionVerdict sets a world model's error beside the baseline's.
func PredictionVerdict(e *world.Errors) string {
	return fmt.Sprintf("reward error %s, against %s for each action's mean", Number(e.RewardRMSE), Number(e.RewardRMSEBaseline))
}

func predictionLines(e *world.Errors, episodes string) []string {
	lines := []string{
		fmt.Sprintf("errors are root mean squares, one step ahead, on %s of %s", words.Count(e.Steps, "step"), words.Count(e.Episodes, episodes)),
		fmt.Sprintf("mean absolute reward error %s against %s; end error %s against %s",
			Number(e.RewardMAE), Number(e.RewardMAEBaseline), Number(e.EndRMSE), Number(e.EndRMSEBaseline)),
		fmt.Sprintf("latent error %s, against %s for no change; z has a spread of %s in %s directions",
			Number(e.LatentRMSE), Number(e.LatentRMSEBaseline), Number(e.Spread), Number(e.Rank)),
	}
	if e.MaskWrong+e.MaskWrongBaseline > 0 {
		lines = append(lines, fmt.Sprintf("%s actions wrongly masked or allowed in a step, against %s for no change", Number(e.MaskWrong), Number(e.MaskWrongBaseline)))
	}
	return lines
}

// worldLines describe the world model that a run fitted or trained in.
func (r *Training) worldLines() []string {
	switch {
	case r.Prediction != nil:
		return predictionLines(r.Prediction, "held-out episode")
	case r.Imagined:
		return []string{"the steps and returns are imagined, by a model of " + words.Count(r.RealSteps, "real step") + "; `burnish eval` gives the real return"}
	}
	return nil
}

func (r *Training) worldCards() []Setting {
	e := r.Prediction
	if e == nil {
		return nil
	}
	return []Setting{{Name: "Held-out reward error", Value: Number(e.RewardRMSE), Help: Number(e.RewardRMSEBaseline) + " for each action's mean"}}
}
