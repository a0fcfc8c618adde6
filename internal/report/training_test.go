package report

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func trainingSample(name string, rows int) *Training {
	r := &Training{
		Outcome: Finished, Algorithm: "ppo", Environment: Environment{Env: name, Options: map[string]string{name: name}, EpisodeSteps: 45},
		Steps: 1000 * rows, PlannedSteps: 1000 * rows, Episodes: 1234, Seconds: 4, StepsPerSecond: 250 * float64(rows), Return: new(487.26),
		Policy: name, Metrics: "p.metrics.jsonl", Settings: Settings{{Name: "hidden", Value: name, Given: true}},
	}
	for i := 1; i <= rows; i++ {
		x := float64(i)
		r.History = append(r.History, Metrics{Step: int64(1000 * i), Values: map[string]float64{"return": x, "loss/" + name: 1 / x, "constant": 3e-4}})
	}
	return r
}

func TestTrainingSummary(t *testing.T) {
	r := trainingSample("x", 200)
	want := `ppo on x → x   return 487 after 200,000 steps
  mean return 487 over the last 100 of 1,234 episodes of training, exploration included
  4.00 s, 50,000 steps a second, seed 0
  metrics in p.metrics.jsonl
`
	if got := text(t, r.WriteSummary); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	r.Outcome, r.Steps, r.Return = Interrupted, 10, nil
	if got := text(t, r.WriteSummary); !strings.Contains(got, "interrupted at step 10 of 200,000") || !strings.Contains(got, "no training episode has ended") {
		t.Errorf("got\n%s", got)
	}
}

func TestTrainingNamesStayText(t *testing.T) {
	namesStayText(t, func(name string) evidence {
		r := trainingSample(name, 3)
		r.Tasks, r.Data, r.From, r.Notes, r.Checkpoint = []string{name}, []string{name}, name, []string{name}, name
		return r
	})
}

func TestCurvesOfAnyHistory(t *testing.T) {
	for rows, plots := range map[int]int{0: 0, 1: 3, 2: 3, 20_000: 3} {
		r := trainingSample("x", rows)
		if rows > 1 {
			r.History[0].Values["return"], r.History[1].Values["loss/x"], r.History[0].Values["loss/x"] = math.NaN(), math.Inf(1), -3e38
		}
		page := text(t, r.WriteHTML)
		if got := strings.Count(page, "<svg"); got != plots || strings.Contains(page, "NaN") || strings.Contains(page, "Inf") || len(page) > 100_000 {
			t.Errorf("%d rows give %d plots, want %d, in %d bytes that must all be finite", rows, got, plots, len(page))
		}
	}
}

func TestSmallValuesKeepTheirDigits(t *testing.T) {
	if page := text(t, trainingSample("x", 2).WriteHTML); !strings.Contains(page, ">0.0003</text>") {
		t.Error("no axis is marked 0.0003")
	}
}

func TestMetricsLine(t *testing.T) {
	line := Metrics{Step: 1 << 40, Seconds: 1.5, Values: map[string]float64{`a"b`: 1e-9, "big": 1e21, "nan": math.NaN()}}.Line()
	var got map[string]float64
	if err := json.Unmarshal(line, &got); err != nil || len(got) != 6 || got["step"] != 1<<40 || got[`a"b`] != 1e-9 || got["big"] != 1e21 {
		t.Errorf("%s gives %v and %v", line, got, err)
	}
}

func TestEvaluationSummary(t *testing.T) {
	r := &Evaluation{
		Policy: "p", Environment: Environment{Env: "e"}, Actions: "greedy", Epsilon: 0.1, Seconds: 130, Truncated: 1, NoEffect: 5,
		Returns: []float64{1, -2, 3, 6}, Lengths: []int{1, 2, 3, 4}, Tasks: []string{"b", "a\x1b", "b", "a\x1b"},
	}
	r.SumUp()
	// The squares about the mean sum to 34, so the deviation is √(34/3).
	want := `p on e   mean return 2 ± 1.68 (standard error) over 4 episodes
  returns from −2 to 6, standard deviation 3.37
  2.5 steps an episode; 1 reached the step limit; 50% of the steps changed nothing
  greedy actions, 10% of them replaced by random ones, seed 0, 2 min 10 s
         2 on b (2 episodes)
         2 on a\x1b (2 episodes)
`
	if got := text(t, r.WriteSummary); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	r.Returns, r.Tasks = r.Returns[:1], r.Tasks[:1]
	if r.SumUp(); !strings.Contains(text(t, r.WriteJSON), `"standard_error": 0,`) {
		t.Error("one episode has a standard error")
	}
}

func TestNumber(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.95312: "0.953", -99.96: "−100", -1234.5: "−1,235", 2.5e-5: "2.5e-5", 3e38: "3e38"} {
		if got := Number(v); got != want {
			t.Errorf("%v is written %q, want %q", v, got, want)
		}
	}
}
