package burnish

import (
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
)

func recordEvidence(saved record.Saved) *report.Record {
	if saved == (record.Saved{}) {
		return nil
	}
	return &report.Record{Run: saved.ID, Episodes: saved.Episodes, Steps: saved.Steps, Warning: saved.Warning}
}
