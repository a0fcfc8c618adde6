package report

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/words"
)

// Choice is the checkpoint that a target task's held-out episodes chose.
type Choice struct {
	// Measure names the score among the metrics.
	Measure  string  `json:"measure"`
	Episodes int     `json:"episodes"`
	Step     int     `json:"step"`
	Score    float64 `json:"score"`
	// Last is the score at the end of the run.
	Last float64 `json:"last_score"`
}

func (c *Choice) line() string {
	if c == nil {
		return ""
	}
	why := map[string]string{
		"held_out_trend":      "whose values best followed the return along",
		"held_out_error":      "whose actions were nearest to those of",
		"held_out_likelihood": "which found likeliest the actions of",
	}[c.Measure]
	return fmt.Sprintf("the policy is that of step %s, %s %s: %s %s, and %s at the end",
		words.Grouped(c.Step), why, words.Count(c.Episodes, "held-out episode"), c.Measure, Number(c.Score), Number(c.Last))
}
