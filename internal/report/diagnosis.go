package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/judge"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/internal/words"
)

// Diagnosis is the evidence of `burnish diagnose`.
type Diagnosis struct {
	Command string  `json:"command"` // "diagnose"
	Version string  `json:"version"`
	Gamma   float64 `json:"gamma"`
	// Steps are the gradient steps of each fitted Q evaluation.
	Steps int    `json:"steps"`
	Seed  uint64 `json:"seed"`

	Data Logged `json:"data"`
	// Policies are ranked, the best first.
	Policies []*Judged `json:"policies"`

	Notes       []string `json:"notes,omitempty"`
	Seconds     float64  `json:"seconds"`
	Interrupted bool     `json:"interrupted"`
	Output      string   `json:"output,omitempty"`
	Report      string   `json:"report,omitempty"`

	options judge.Options
}

// Logged is what a diagnosis says of its dataset.
type Logged struct {
	Path string `json:"path"`
	Env  string `json:"env,omitempty"`
	judge.Summary
	Return           Spread         `json:"return"`
	DiscountedReturn Spread         `json:"discounted_return"`
	Coverage         judge.Coverage `json:"coverage"`
	// Faults are the warnings that training on it would give.
	Faults   []string  `json:"faults"`
	Findings []Finding `json:"findings"`

	action env.Space
}

// Judged is what a diagnosis says of one policy.
type Judged struct {
	Path      string `json:"path"`
	Algorithm string `json:"algorithm,omitempty"`
	Steps     int64  `json:"steps,omitempty"`
	// Actions is "greedy" or "sampled".
	Actions string `json:"actions"`
	// Conclusion is the verdict in a few words.
	Conclusion string `json:"verdict"`
	*judge.Verdict
	Findings []Finding `json:"findings"`
	Notes    []string  `json:"notes,omitempty"`

	// Settings are those of its training.
	Settings map[string]string `json:"-"`
}

// estimate is nil where it would be the same for any policy.
func (j *Judged) estimate() *judge.Estimate {
	if j.Has(judge.Blind) {
		return nil
	}
	return j.Estimate
}

// Finding is a sentence, and the commands that may help.
type Finding struct {
	Text string   `json:"text"`
	Try  []string `json:"try,omitempty"`
}

// NewDiagnosis starts one with what reading the dataset has found.
func NewDiagnosis(path string, h episode.Header, log *judge.Log, o judge.Options) *Diagnosis {
	return &Diagnosis{
		Command: "diagnose", Version: version.String(), Gamma: o.Gamma, Steps: log.FitSteps(), Seed: o.Seed, Policies: []*Judged{}, options: o,
		Data: Logged{Path: path, Env: h.Env, Summary: log.Summary, Return: spread(log.Returns), DiscountedReturn: spread(log.Discounted), action: h.Action},
	}
}

// Conclude ranks the policies, and puts what was measured into words.
func (r *Diagnosis) Conclude() {
	slices.SortStableFunc(r.Policies, func(a, b *Judged) int { return judge.Compare(a.Verdict, b.Verdict) })
	r.Data.Faults, r.Data.Findings = append([]string{}, r.Data.Faults...), r.dataFindings()
	for _, j := range r.Policies {
		j.Conclusion, j.Findings = r.conclusion(j), r.findings(j)
	}
}

// WriteJSON writes the diagnosis as one JSON object.
func (r *Diagnosis) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteSummary writes the verdict on the first policy, the ranking, and what is known of the dataset.
func (r *Diagnosis) WriteSummary(w io.Writer) error {
	var lines []string
	if len(r.Policies) > 1 {
		lines = aligned(r.ranking())
	}
	if len(r.Policies) > 0 {
		lines = slices.Concat(lines, findingLines(r.Policies[0].Findings), r.Policies[0].Notes)
	}
	lines = slices.Concat(lines, []string{r.returnsLine()}, findingLines(r.Data.Findings), r.Data.Faults, r.remarks())
	return writeLines(w, r.subject()+"   "+r.verdict(), append(lines, closingLine(r.Seconds, r.Report)))
}

func findingLines(findings []Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, f.Text)
		for _, command := range f.Try {
			lines = append(lines, "  try: "+command)
		}
	}
	return lines
}

func (r *Diagnosis) subject() string {
	switch len(r.Policies) {
	case 0:
		return r.Data.Path
	case 1:
		return r.Policies[0].Path + " on " + r.Data.Path
	}
	return fmt.Sprintf("%s, ranked first of %d policies on %s", r.Policies[0].Path, len(r.Policies), r.Data.Path)
}

func (r *Diagnosis) verdict() string {
	if len(r.Policies) > 0 {
		return r.Policies[0].Conclusion
	}
	verdict := "broad data"
	if r.Data.Coverage.Thin() {
		verdict = "too little data"
	} else if r.Data.narrow() {
		verdict = "narrow data"
	}
	if n := len(r.Data.Faults); n > 0 {
		verdict += ", with " + words.Count(n, "warning")
	}
	return verdict
}

func (r *Diagnosis) remarks() []string {
	remarks := slices.Clone(r.Notes)
	if r.Interrupted {
		remarks = append(remarks, "interrupted: only "+words.Count(len(r.Policies), "file")+" had been judged, and no policy was written")
	}
	if r.Output != "" {
		remarks = append(remarks, r.Policies[0].Path+" → "+r.Output)
	}
	return remarks
}

func (r *Diagnosis) returnsLine() string {
	d := &r.Data
	line := "the log has " + words.Count(d.Episodes, "episode") + " and " + words.Count(d.Steps, "step")
	if d.Return.Episodes > 0 {
		line += fmt.Sprintf("; returns from %s to %s, mean %s, or %s discounted by %g",
			Number(d.Return.Least), Number(d.Return.Most), Number(d.Return.Mean), Number(d.DiscountedReturn.Mean), r.Gamma)
	}
	return line
}

func (r *Diagnosis) ranking() [][]string {
	rows := [][]string{{"policy", "estimate", "range", "own Q", "outside", "score", "verdict"}}
	for _, j := range r.Policies {
		row := []string{j.Path, "–", "–", "–", wholePercent(j.Outside), "–", j.Conclusion}
		if j.Score != nil {
			row[5] = Number(*j.Score)
		}
		if e := j.estimate(); e != nil {
			row[1], row[2] = Number(e.Value), between(e.Range)
		}
		if j.Values != nil {
			row[3] = Number(j.Values.Chosen)
		}
		rows = append(rows, row)
	}
	return rows
}

func between(r judge.Range) string { return Number(r.Low) + " to " + Number(r.High) }

func wholePercent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Trust is what a run on data alone can say of its policy without a further fit.
type Trust struct {
	Dataset  string          `json:"-"`
	Concerns []judge.Concern `json:"concerns"`
	Values   *judge.Values   `json:"values,omitempty"`
}

// lines say so, and how to learn more of the policy in a file.
func (t *Trust) lines(policy string) (lines []string) {
	if t == nil {
		return nil
	}
	if t.Values != nil {
		lines = append(lines, valuesLine(t.Values, t.Concerns))
	}
	if policy != "" {
		lines = append(lines, "for its likely return, and whether it leaves the data: "+command("diagnose", t.Dataset, policy))
	}
	return lines
}

// stem is a policy's path without its extension.
func stem(path string) string { return strings.TrimSuffix(path, ".safetensors") }
