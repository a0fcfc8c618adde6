package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/burnish-rl/burnish/internal/sheet"
	"github.com/burnish-rl/burnish/internal/words"
)

// ClusterUse says how the episodes of collect came from a cluster.
type ClusterUse struct {
	// Reused counts the Tasks whose results an earlier run had left.
	Tasks  int `json:"tasks"`
	Reused int `json:"reused_tasks"`
	// Replayed counts the episodes that were played again here.
	Replayed int `json:"replayed_episodes"`
	// Workers has the number of each one's episodes.
	Workers map[string]int `json:"workers"`
}

func (c *ClusterUse) line() string {
	if c == nil {
		return ""
	}
	line := words.Count(c.Tasks, "task") + " on " + words.Count(len(c.Workers), "worker")
	if c.Reused > 0 {
		line += ", " + words.Grouped(c.Reused) + " of them done earlier"
	}
	if c.Replayed == 0 {
		return line + "; the environment is not repeatable, so no episode was replayed here"
	}
	return line + "; " + words.Count(c.Replayed, "episode") + " replayed here"
}

// Measure is what the scores of a sweep are.
type Measure string

// The measures. Only of RewardError is less better.
const (
	MeanReturn     Measure = "mean_return"
	ImaginedReturn Measure = "imagined_return"
	RewardError    Measure = "reward_rmse"
)

// Sweep is the evidence of a grid of training runs.
type Sweep struct {
	Command   string `json:"command"` // "train --sweep"
	Version   string `json:"version"`
	Algorithm string `json:"algorithm"`
	Environment
	Data []string `json:"data,omitempty"`
	From string   `json:"from,omitempty"`
	// Swept names the settings that vary, in the order in which they were given.
	Swept []string `json:"swept"`
	// Output is the folder, and Results the table in it.
	Output  string `json:"output"`
	Results string `json:"results"`
	// Measure is empty if runs have no score. A return is the mean of ScoreEpisodes.
	Measure       Measure `json:"measure,omitempty"`
	ScoreEpisodes int     `json:"score_episodes,omitempty"`

	// Earlier counts the Finished runs that this command found done.
	Finished    int     `json:"finished"`
	Earlier     int     `json:"finished_earlier"`
	Failed      int     `json:"failed"`
	Interrupted bool    `json:"interrupted"`
	Seconds     float64 `json:"seconds"`
	// Groups has the best first, and Runs are in the order of the grid.
	Groups []SweepGroup `json:"groups"`
	Runs   []SweepRun   `json:"runs"`
}

// SweepRun is one point of the grid.
type SweepRun struct {
	Name string `json:"name"`
	// Values has those of the swept settings.
	Values map[string]string `json:"values"`
	// Outcome is Finished, Diverged, Failed or Unfinished.
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	// ScoreError is the standard error of a Score over its episodes.
	Score      *float64 `json:"score,omitempty"`
	ScoreError *float64 `json:"score_standard_error,omitempty"`
	// Return is that of the last training episodes.
	Return  *float64 `json:"training_return,omitempty"`
	Steps   int      `json:"steps"`
	Seconds float64  `json:"seconds"`
	Worker  string   `json:"worker,omitempty"`
	// Policy is a file in the sweep's folder.
	Policy   string   `json:"policy,omitempty"`
	Concerns []string `json:"concerns,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// SweepGroup is the runs that differ only in their seeds.
type SweepGroup struct {
	Values   map[string]string `json:"values"`
	Runs     int               `json:"runs"`
	Finished int               `json:"finished"`
	// Scored counts the runs behind these figures. Deviation needs two.
	Scored    int      `json:"scored"`
	Mean      *float64 `json:"mean_score,omitempty"`
	Deviation *float64 `json:"std_score,omitempty"`
	Least     *float64 `json:"min_score,omitempty"`
	Most      *float64 `json:"max_score,omitempty"`

	scores   []float64
	concerns []string
}

const seedName = "seed"

func (r *Sweep) settings() []string {
	return slices.DeleteFunc(slices.Clone(r.Swept), func(name string) bool { return name == seedName })
}

// SumUp fills in the counts and the Groups from the Runs.
func (r *Sweep) SumUp() {
	r.Finished, r.Failed, r.Groups = 0, 0, nil
	places := map[string]int{}
	for _, run := range r.Runs {
		values := maps.Clone(run.Values)
		delete(values, seedName)
		key := fmt.Sprint(values)
		if _, known := places[key]; !known {
			places[key], r.Groups = len(r.Groups), append(r.Groups, SweepGroup{Values: values})
		}
		g := &r.Groups[places[key]]
		if g.Runs++; run.Outcome == Finished {
			r.Finished, g.Finished, g.concerns = r.Finished+1, g.Finished+1, append(g.concerns, run.Concerns...)
		} else if run.Outcome != Unfinished {
			r.Failed++
		}
		if run.Score != nil {
			g.scores = append(g.scores, *run.Score)
		}
	}
	for i := range r.Groups {
		g := &r.Groups[i]
		s := spread(g.scores)
		if g.Scored = s.Episodes; g.Scored > 0 {
			g.Mean, g.Least, g.Most = &s.Mean, &s.Least, &s.Most
		}
		if g.Scored > 1 {
			g.Deviation = &s.Deviation
		}
	}
	slices.SortStableFunc(r.Groups, func(a, b SweepGroup) int {
		switch {
		case a.Mean == nil || b.Mean == nil:
			return cmp.Compare(b.Scored, a.Scored)
		case r.Measure == RewardError:
			return cmp.Compare(*a.Mean, *b.Mean)
		}
		return cmp.Compare(*b.Mean, *a.Mean)
	})
}

// WriteJSON writes the sweep as one JSON object.
func (r *Sweep) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteCSV writes a row for each run.
func (r *Sweep) WriteCSV(w io.Writer) error {
	number := func(v *float64) string {
		if v == nil {
			return ""
		}
		return strconv.FormatFloat(*v, 'g', -1, 64)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s,outcome,%s,standard_error,training_return,trained_steps,seconds,worker,policy,concerns,reason\n", strings.Join(r.Swept, ","), cmp.Or(r.Measure, "score"))
	for _, run := range r.Runs {
		var cells []string
		for _, name := range r.Swept {
			cell := run.Values[name]
			if _, err := strconv.ParseFloat(cell, 64); err != nil { // a negative number stays a number
				cell = sheet.Guard(strings.ReplaceAll(cell, ",", "x")) // 64,64 is a number in some countries
			}
			cells = append(cells, cell)
		}
		cells = append(cells, sheet.Guard(string(run.Outcome)), number(run.Score), number(run.ScoreError), number(run.Return), strconv.Itoa(run.Steps), fmt.Sprintf("%.3f", run.Seconds))
		for _, cell := range []string{run.Worker, run.Policy, strings.Join(run.Concerns, " "), run.Reason} {
			cells = append(cells, sheet.Guard(cell))
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteSummary writes a table of the groups for a terminal.
func (r *Sweep) WriteSummary(w io.Writer) error {
	subject := (&Training{Algorithm: r.Algorithm, Environment: r.Environment, Data: r.Data}).subject()
	verdict := words.Count(r.Finished, "run") + " finished"
	if r.Finished < len(r.Runs) {
		verdict = fmt.Sprintf("%s of %s finished", words.Grouped(r.Finished), words.Count(len(r.Runs), "run"))
	}
	if r.Earlier > 0 {
		verdict += " (" + words.Grouped(r.Earlier) + " earlier)"
	}
	if r.Failed > 0 {
		verdict += ", " + words.Grouped(r.Failed) + " failed"
	}
	lines := slices.Concat(r.table(), r.measureLines(), r.troubleLines(), []string{"each run is in " + r.Results + "; " + Elapsed(r.Seconds)})
	return writeLines(w, subject+" → "+r.Output+"   "+verdict, lines)
}

func (r *Sweep) table() []string {
	const shown = 20
	figure := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return Number(*v)
	}
	seeds := len(r.Groups) < len(r.Runs)
	rows := [][]string{append(r.settings(), "finished")}
	if r.Measure != "" {
		rows[0] = append(rows[0], map[Measure]string{MeanReturn: "return", ImaginedReturn: "imagined return", RewardError: "reward error"}[r.Measure])
		if seeds {
			rows[0] = append(rows[0], "deviation", "least", "most")
		}
	}
	if slices.ContainsFunc(r.Groups, func(g SweepGroup) bool { return len(g.concerns) > 0 }) {
		rows[0] = append(rows[0], "concerns")
	}
	for _, g := range r.Groups[:min(len(r.Groups), shown)] {
		var row []string
		for _, name := range r.settings() {
			row = append(row, g.Values[name])
		}
		if row = append(row, fmt.Sprintf("%d of %d", g.Finished, g.Runs)); r.Measure != "" {
			if row = append(row, figure(g.Mean)); seeds {
				row = append(row, figure(g.Deviation), figure(g.Least), figure(g.Most))
			}
		}
		rows = append(rows, append(row, strings.Join(slices.Compact(slices.Sorted(slices.Values(g.concerns))), ", ")))
	}
	lines := make([]string, len(rows))
	for column := range rows[0] {
		width := 0
		for _, row := range rows {
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		for i, row := range rows {
			lines[i] += fmt.Sprintf("%-*s", width+2, row[column])
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	if lines[0] = strings.ToUpper(lines[0]); len(r.Groups) > shown {
		lines = append(lines, "and "+words.Count(len(r.Groups)-shown, "more row"))
	}
	return lines
}

func (r *Sweep) measureLines() (lines []string) {
	episodes := words.Count(r.ScoreEpisodes, "episode")
	lead := "best first, by "
	if len(r.Groups) == 1 {
		lead = "the score is "
	}
	switch r.Measure {
	case "":
		return []string{"runs on data alone have no score, so this is no ranking; `burnish diagnose DATASET POLICY...` estimates one, and --env with --offline measures it"}
	case MeanReturn:
		lines = []string{lead + "each policy's mean return over the same " + episodes}
	case ImaginedReturn:
		lines = []string{lead + "each policy's mean return over the same " + episodes + " in the world model; `burnish eval` gives the real one"}
	case RewardError:
		lines = []string{lead + "the root mean square error of each model's rewards on its held-out episodes"}
	}
	switch {
	case len(r.Groups) == len(r.Runs):
		lines = append(lines, "one seed says little; add --sweep seed=1..5 in a new folder to see the spread")
	case len(r.Groups) > 1 && r.Groups[1].Scored > 0 && *r.Groups[0].Least <= *r.Groups[1].Most && *r.Groups[1].Least <= *r.Groups[0].Most:
		lines = append(lines, "the first two rows overlap from seed to seed, so their order may be chance")
	}
	return lines
}

// troubleLines gives the first failures, and the runs' first notes, each once.
func (r *Sweep) troubleLines() []string {
	const shown = 5
	var failures, notes []string
	for _, run := range r.Runs {
		if run.Outcome != Finished && run.Outcome != Unfinished {
			failures = append(failures, run.Name+": "+run.Reason)
		}
		for _, note := range run.Notes {
			if len(notes) <= shown && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	if len(failures) > shown {
		failures = append(failures[:shown], "and "+words.Count(len(failures)-shown, "more failure"))
	}
	if len(notes) > shown {
		notes[shown] = "--json has further notes"
	}
	return append(failures, notes...)
}
