package report

import (
	"strings"
	"testing"
)

func TestASweepRanksGroupsAndKeepsTextOutOfFormulas(t *testing.T) {
	r := &Sweep{Algorithm: "ppo", Environment: Environment{Env: "e"}, Swept: []string{"hidden", "seed"}, Measure: MeanReturn, ScoreEpisodes: 20}
	add := func(hidden, seed string, score *float64) {
		r.Runs = append(r.Runs, SweepRun{Values: map[string]string{"hidden": hidden, "seed": seed}, Outcome: Finished, Score: score})
	}
	add("8", "1", nil)
	add("16", "1", new(-4.0))
	add("16", "2", new(-2.0))
	add("64,64", "1", new(-1.0))
	r.Runs[0].Outcome, r.Runs[0].Reason, r.Runs[0].Worker = Failed, "=1+1\x1b[2J", "@w"
	r.SumUp()
	if g := r.Groups; g[0].Values["hidden"] != "64,64" || g[0].Deviation != nil || *g[1].Mean != -3 || g[2].Mean != nil || r.Failed != 1 {
		t.Errorf("groups %+v", g)
	}
	var table, summary strings.Builder
	if r.WriteCSV(&table) != nil || r.WriteSummary(&summary) != nil {
		t.Fatal("not written")
	}
	for _, want := range []string{",'@w,", `"'=1+1`, "\n64x64,1,finished,-1,"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("%q is not in\n%s", want, &table)
		}
	}
	if strings.Contains(summary.String(), "\x1b") {
		t.Errorf("an escape reaches the terminal: %q", &summary)
	}
	r.Measure = RewardError
	if r.SumUp(); r.Groups[0].Values["hidden"] != "16" {
		t.Errorf("the least error is not first: %+v", r.Groups)
	}
}
