package report

import (
	"strings"
	"testing"
)

func designSample(name string) *Design {
	return &Design{
		Method: "ensemble", Output: name, Coverage: 0.8, Objective: DesignObjective{Name: name, Unit: name},
		Log: DesignLog{Paths: []string{name}, Format: "table", Rows: 30, Feasible: 20, Failed: []RowsCause{{name, 10}}, Results: []string{name}, Unused: []string{name}},
		Parameters: []DesignParameter{
			{Name: name, Scale: UnorderedScale, Values: []string{"", name}, Depends: name, Influence: 1,
				Effect: []LevelEffect{{"", 4, 0.9, 0}, {name, 90, 0.1, 1}}, Uses: []LevelUse{{"", 0, 25, 2}, {name, 1, 5, 0}}},
			{Name: "fixed", Scale: ConstantScale, Values: []string{name}},
		},
		Contexts: &DesignContexts{Columns: []string{name}, Logged: []string{name}, Targets: []string{name}, Features: []string{name}},
		Limits:   []string{name}, Rules: []string{name}, Notes: []string{name}, Warnings: []string{name},
		Best: &LoggedDesign{Design: map[string]string{name: name}, Value: 5},
		Proposals: []ProposedDesign{
			{Design: map[string]string{name: name}, Predicted: Ranged{4, 3, 4.5}, Feasible: 0.999, Results: map[string]Ranged{name: {}}},
			{Design: map[string]string{name: ""}, Predicted: Ranged{6, 4, 9}, Feasible: 0.5},
		},
		Fit: DesignFit{Designs: 2, Rank: 0.9, Informed: true, Error: 0.05, Relative: true, Actual: []float64{5, 80}, Predicted: []float64{6, 70}},
	}
}

func TestDesignNamesStayText(t *testing.T) {
	namesStayText(t, func(name string) evidence {
		r := designSample(name)
		r.Parameters[0].Effect[1].Value = "same" // a label's width moves it in the plot
		return r
	})
	if _, words := outline(t, designSample("<b>&lt;")); strings.Contains(text(t, designSample("<b>").WriteHTML), "<b>") || strings.Contains(words, "<b><") {
		t.Error("a plot's label is not escaped")
	}
}

func TestDesignSummaryComparesInTheObjectivesDirection(t *testing.T) {
	r := designSample("x")
	for maximize, want := range map[bool]string{false: "1 of 2 by their prediction, 2 at", true: "1 of 2 by their prediction, 1 at"} {
		r.Objective.Maximize = maximize
		if got := text(t, r.WriteSummary); !strings.Contains(got, want) || !strings.Contains(got, ">99%") {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
	r.Objective.Maximize, r.Proposals[0].Feasible = false, 0.1
	if got := text(t, r.WriteSummary); !strings.Contains(got, "0 of 2 by their prediction, 1 at the good end of their range, not counting 1 that will probably fail") {
		t.Errorf("got\n%s", got)
	}
	// One row of one context is no match for a mean over several.
	r.Contexts.Targets = []string{"x", "y"}
	if got := text(t, r.WriteSummary); strings.Contains(got, "best logged") || !strings.Contains(got, "x, y (no rows) together") {
		t.Errorf("got\n%s", got)
	}
}

func TestANarrowRangeGetsMoreDigits(t *testing.T) {
	for want, v := range map[string]Ranged{
		"0.998–1.004": {1.001, 0.998, 1.004}, "−5.02 to −5.001": {-5.01, -5.02, -5.001}, "3.14–4.57": {4, 3.1415, 4.5678}, "12,340–12,350": {12345, 12340, 12350},
	} {
		r := designSample("x")
		if r.Proposals[0].Predicted = v; !strings.Contains(text(t, r.WriteSummary), want) {
			t.Errorf("want %q in\n%s", want, text(t, r.WriteSummary))
		}
	}
}
