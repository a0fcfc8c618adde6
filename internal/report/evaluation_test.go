package report

import (
	"strings"
	"testing"
)

func TestASummaryPoolsNoTimingsOfTwoWorkers(t *testing.T) {
	r := &Evaluation{Dataset: "log", Returns: []float64{1, 3, 11}, Lengths: []int{1, 1, 1}, Tasks: []string{"a", "b", "b"}}
	r.SumUp()
	r.KeepApart(map[string][]float64{"east": {1, 3}, "west": {11}})
	var summary strings.Builder
	if err := r.WriteSummary(&summary); err != nil {
		t.Fatal(err)
	}
	text := summary.String()
	for line, wanted := range map[string]bool{
		"mean return 2 ± 1 (standard error) over 2 episodes timed by east": true,
		"mean return 11 over 1 episode timed by west":                      true,
		"mean return 5": false, "from 1 to 11": false, "7 on b": false,
	} {
		if strings.Contains(text, line) != wanted {
			t.Errorf("%q, wanted %v, in\n%s", line, wanted, text)
		}
	}
}
