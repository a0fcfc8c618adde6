package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/judge"
	"github.com/burnish-rl/burnish/internal/words"
)

func command(words ...string) string { return "burnish " + shellquote.Join(words...) }

// reading gives the flags with which the log was read, so that a suggested command reads it alike.
func (r *Diagnosis) reading() (flags []string) {
	if o := r.options; o.Gamma != 0.99 {
		flags = append(flags, "--gamma", strconv.FormatFloat(o.Gamma, 'g', -1, 64))
	}
	if r.options.TimeLimit > 0 {
		flags = append(flags, "--time-limit", strconv.Itoa(r.options.TimeLimit))
	}
	if r.options.DropLast {
		flags = append(flags, "--drop-last")
	}
	return flags
}

// train is a command whose output is named after another policy's file, if there is one.
func (r *Diagnosis) train(after, name, algorithm string, flags ...string) string {
	if after != "" {
		name = stem(after) + "-" + name
	}
	if algorithm != "bc" {
		flags = append(flags, r.reading()...)
	}
	return command(slices.Concat([]string{"train", algorithm, "--data", r.Data.Path}, flags, []string{"-o", name + ".safetensors"})...)
}

// narrow is true if the log shows few alternatives to what it did.
func (d *Logged) narrow() bool { return d.Coverage.Breadth < 0.7 }

func (r *Diagnosis) dataFindings() []Finding {
	d := &r.Data
	tried := "of the legal actions"
	if d.action.Kind == env.KindFloats {
		tried = "of the range of an action"
	}
	coverage := Finding{Text: fmt.Sprintf("in a typical state the log tries %s %s", wholePercent(d.Coverage.Breadth), tried)}
	if d.Coverage.Thin() {
		coverage.Text = fmt.Sprintf("the log is too small for its actions: %s of those in episodes that were held back are new to their state; collect more", wholePercent(d.Coverage.Outside))
	}
	switch {
	case len(r.Policies) > 0 || d.Coverage.Thin():
	case d.Rewarded == 0:
		coverage.Try = []string{r.train("", "bc", "bc")}
	case d.Uniform:
		coverage.Text += ", but none earns more than another, so there is only imitation to learn"
		coverage.Try = []string{r.train("", "bc", "bc")}
	case d.narrow():
		coverage.Text += ": plain Q-learning may diverge on it, and little can be gained over its best episodes"
		coverage.Try = []string{r.train("", "bc", "bc", "--best-share", "0.5"), r.train("", "iql", "iql")}
	default:
		coverage.Text += ", so a learner can compare them"
		coverage.Try = []string{r.train("", "cql", "cql")}
	}
	findings := []Finding{coverage}
	var never []string
	for i, legal := range d.Legal {
		if legal > 0 && d.Taken[i] == 0 {
			never = append(never, quoted(d.actionName(i)))
		}
	}
	if never != nil {
		findings = append(findings, Finding{Text: "nothing is known of " + words.Count(len(never), "legal action") + " that the log never takes: " + words.FirstFew(never, 3)})
	}
	if d.Episodes < judge.FewEpisodes {
		findings = append(findings, Finding{Text: "with only " + words.Count(d.Episodes, "episode") + " none can be held back as a check, so take the coverage and any range as rough"})
	}
	if d.Rewarded == 0 {
		findings = append(findings, Finding{Text: "no reward is known, so a policy can only imitate, and no return can be estimated"})
	}
	return findings
}

func (d *Logged) actionName(i int) string {
	if i < len(d.action.Labels) {
		return d.action.Labels[i]
	}
	return strconv.Itoa(i)
}

// comparison is 1 if the estimate lies above the log's own return beyond both their errors, -1 if below, and otherwise 0.
func (r *Diagnosis) comparison(e *judge.Estimate) int {
	switch own := r.Data.DiscountedReturn; {
	case own.Episodes == 0:
	case e.Low > own.Mean+2*own.Error:
		return 1
	case e.High < own.Mean-2*own.Error:
		return -1
	}
	return 0
}

func (r *Diagnosis) conclusion(j *Judged) string {
	switch {
	case j.Has(judge.Diverged):
		return "do not trust it: its values diverged"
	case j.Has(judge.Leaves):
		return "the log cannot vouch for it: it leaves the data"
	case j.Has(judge.Blind):
		return "it stays within the data, which cannot tell policies apart"
	case j.Has(judge.Unsettled):
		return "the log cannot vouch for it: the estimate did not settle"
	case j.Estimate == nil || r.Data.DiscountedReturn.Episodes == 0:
		return "it stays within the data"
	}
	return [...]string{"likely worse than the log", "not told apart from the log", "likely better than the log"}[1+r.comparison(j.Estimate)]
}

func (r *Diagnosis) findings(j *Judged) (findings []Finding) {
	if j.Estimate != nil || j.Has(judge.Unsettled) {
		findings = append(findings, r.estimateFinding(j))
	}
	support := Finding{Text: fmt.Sprintf("%s of its actions are ones that the log all but never takes in that state, against %s of the log's own",
		wholePercent(j.Outside), wholePercent(r.Data.Coverage.Outside))}
	values := Finding{Text: "it has no Q-values to check"}
	if j.Values != nil {
		values.Text = valuesLine(j.Values, j.Concerns)
	}
	switch {
	case j.Has(judge.Diverged, judge.Sunk, judge.Overestimates):
		values.Try = r.remedies(j)
	case j.Has(judge.Leaves):
		support.Try = r.remedies(j)
	}
	if j.Has(judge.Leaves) {
		support.Text = "it leaves the data: " + support.Text
	} else {
		support.Text = "it keeps to the data: " + support.Text
	}
	if findings = append(findings, support); r.Data.Rewarded > 0 {
		findings = append(findings, values)
	}
	return findings
}

func (r *Diagnosis) estimateFinding(j *Judged) (f Finding) {
	e := j.Estimate
	if e == nil {
		return Finding{Text: "fitted Q evaluation broke down on numbers that are too large; look for huge rewards or observations in the log"}
	}
	if j.Has(judge.Blind) {
		return Finding{Text: "no return can be estimated: the log shows no step that earns less than another, so it would give every policy " + Number(e.Value) + "; add episodes that fail"}
	}
	f.Text = fmt.Sprintf("fitted Q evaluation expects a discounted return of %s (%s)", Number(e.Value), between(e.Range))
	if own := r.Data.DiscountedReturn; own.Episodes > 0 {
		f.Text += ", against the log's " + Number(own.Mean)
	}
	switch {
	case j.Has(judge.Leaves):
		f.Text += ", but that rests on actions whose results the log does not show"
	case j.Has(judge.Unsettled):
		f.Text += ", but that is too uncertain, or still moving too fast, to go by"
		f.Try = []string{command(slices.Concat([]string{"diagnose", r.Data.Path, j.Path, "--steps", strconv.Itoa(4 * r.Steps)}, r.reading())...)}
	case j.Sound() && r.comparison(e) < 0 && j.Algorithm != "bc":
		f.Try = []string{r.train(j.Path, "bc", "bc", "--best-share", "0.5")}
	}
	return f
}

// valuesLine says how a policy's own Q-values compare with what can be, and with what was.
func valuesLine(v *judge.Values, concerns []judge.Concern) string {
	possible := "the logged rewards allow only " + between(v.Possible)
	switch {
	case v.Clipped:
		return "it learned from clipped rewards, so its Q-values cannot be held against the returns"
	case slices.Contains(concerns, judge.Diverged):
		return fmt.Sprintf("its Q-values have diverged: they average %s, and %s; %s of them lie far above that", Number(v.Chosen), possible, wholePercent(v.Above))
	case slices.Contains(concerns, judge.Sunk):
		return fmt.Sprintf("its Q-values are too low to be returns: they average %s, and %s; %s of them lie far below that, but it may still act well",
			Number(v.Chosen), possible, wholePercent(v.Below))
	case slices.Contains(concerns, judge.Overestimates):
		return fmt.Sprintf("its Q-values promise too much: they average %s, where the returns in the log average %s and reach %s", Number(v.Chosen), Number(v.Real), Number(v.Seen.High))
	}
	return fmt.Sprintf("its Q-values have not diverged: they average %s, where %s is possible and %s followed in the log", Number(v.Chosen), between(v.Possible), Number(v.Real))
}

// remedies keep a policy nearer the data, or its values in bounds.
func (r *Diagnosis) remedies(j *Judged) []string {
	iql := r.train(j.Path, "iql", "iql")
	alpha, err := strconv.ParseFloat(j.Settings["alpha"], 64)
	switch {
	case r.Data.Rewarded == 0 || j.Algorithm == "bc" || j.Algorithm == "iql":
		return []string{r.train(j.Path, "bc", "bc", "--steps", strconv.FormatInt(max(2*j.Steps, 30000), 10))}
	case err != nil || j.Algorithm != "cql" && j.Algorithm != "calql" && j.Algorithm != "combo" || alpha <= 0:
		return []string{r.train(j.Path, "cql", "cql"), iql}
	case j.Has(judge.Sunk) && !j.Has(judge.Leaves):
		alpha /= 5
	default:
		alpha = min(5*alpha, 1e4)
	}
	text := strconv.FormatFloat(alpha, 'g', 3, 64)
	return []string{r.train(j.Path, "alpha"+text, j.Algorithm, "--alpha", text), iql}
}
