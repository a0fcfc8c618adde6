package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// sizeSample returns a made-up run in which every text is name.
func sizeSample(name string) *Size {
	return &Size{
		Run: Run{Command: "optimize", Target: "llvm", Version: "v1", Outcome: Smaller, Seconds: 10, Search: &Search{
			Name: "greedy", Evals: 80, Seconds: 9.5, Stopped: "the budget was spent", Curve: []Point{{Cost: 1}, {Eval: 3, Cost: 0.95, Move: name}},
		}},
		RelativeSize: 0.95,
		Before:       Object{Path: name + ".c", Bytes: 12000, Code: 10000, Data: 500, Unwind: 1500, Stack: 208},
		After:        Object{Path: name + ".o", Bytes: 11400, Code: 9450, Data: 500, Unwind: 1450, Stack: 224},
		StackGrowth:  StackGrowth{Bytes: 16, At: name, Limit: 64},
		Compiler:     Compiler{Version: "19.1.7", Machine: "x86-64", Flags: []string{"-Oz"}},
		Functions: []Function{
			{Name: "inlined", Before: 700}, {Name: name, Before: 1300, After: 1000}, {Name: "json::parse(int (*)(char)) const", Before: 90, After: 40},
			{Name: "caller", Before: 100, After: 550},
		},
		Moves:  []Move{{Name: "option", Arg: "x"}, {Name: "inline", Site: name, Place: name}, {Name: "inline", Site: "b", Place: "b"}},
		Checks: []string{"symbols", "sections"},
	}
}

func TestSummaryOfASmallerObject(t *testing.T) {
	const want = `lex.c → lex.o   5.0% smaller than clang -Oz (12,000 → 11,400 bytes)
  compiled by clang 19.1.7 for x86-64
  code 10,000 → 9,450, data 500, unwind tables 1,500 → 1,450
  deepest stack 208 → 224 bytes; it grew by at most 16, below lex (the limit is 64)
  shrank most: lex −300, json::parse −50; 1 local function gone
  checked: symbols, sections
  behaviour was not run; --check 'COMMAND' runs your own test on the object
  option=x; 2 × inline
  greedy search stopped after 80 candidates in 9.50 s: the budget was spent
`
	if got := text(t, sizeSample("lex").WriteSummary); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestASizeReportClaimsOnlyWhatHappened(t *testing.T) {
	for _, c := range []struct {
		edit       func(*Size)
		want, deny string
	}{
		{func(*Size) {}, "behaviour was not run", "passed"},
		{func(r *Size) { r.BehaviourChecked = true }, "--check passed on this object", "was not"},
		{func(r *Size) { r.CheckIsBlind = true }, "passes on an empty file too", "passed"},
		{func(r *Size) { r.DriverOnly = true }, "only clang's options", "passed"},
		{func(r *Size) { r.RelativeSize = 0.9999 }, "under 0.1% smaller", "0.0% smaller"},
		{func(r *Size) { r.Outcome, r.After = NoGain, r.Before }, "no gain", "smaller than"},
		{func(r *Size) { *r = Size{Run: Run{Outcome: NoGain, Reason: "not ELF"}} }, "not ELF", "0 bytes"},
	} {
		r := sizeSample("m")
		c.edit(r)
		_, page := outline(t, r)
		for _, got := range []string{text(t, r.WriteSummary), page} {
			if !strings.Contains(got, c.want) || strings.Contains(got, c.deny) {
				t.Errorf("want %q and no %q in\n%s", c.want, c.deny, got)
			}
		}
	}
}

func TestThePageKeepsTheLargestChangesEitherWay(t *testing.T) {
	r := sizeSample("m")
	for i := range 40 {
		r.Functions = append(r.Functions, Function{Name: fmt.Sprint("small", i), Before: 20, After: 19})
	}
	rows, total := r.functionRows(), 0
	for _, row := range rows {
		total += row.Change
	}
	if len(rows) != 16 || rows[0].Name != "inlined" || rows[14].Name != "caller" || rows[15].Remark != "29 others" || total != -640 {
		t.Errorf("the changes add up to %d in %+v", total, rows)
	}
}

func TestTheCommonFieldsAreAtTheTopOfTheJSON(t *testing.T) {
	var got map[string]any
	if err := json.Unmarshal([]byte(text(t, sizeSample("m").WriteJSON)), &got); err != nil {
		t.Fatal(err)
	}
	if got["outcome"] != "smaller" || got["relative_size"] != 0.95 || got["behaviour_checked"] != false || got["search"] == nil {
		t.Errorf("got %v", got)
	}
}
