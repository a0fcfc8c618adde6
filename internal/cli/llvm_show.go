package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/leaderboard"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/words"
)

// faultsShown keeps a file from another LLVM, in which every row fails, from burying the summary.
const faultsShown = 20

// reward has the four decimals with which CompilerGym's leaderboard is read.
func reward(v float64) string { return strconv.FormatFloat(v, 'f', 4, 64) }

func shortURI(benchmark string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(benchmark, "benchmark://"), "?dir=")
	return strings.TrimPrefix(name, "file://")
}

func (a *app) printSummary(headline string, lines []string, h leaderboard.Heading) {
	a.printf("%s\n", a.bold(words.Plain(headline)))
	for _, line := range lines {
		a.printf("  %s\n", words.Plain(line))
	}
	for _, note := range h.Notes {
		a.printf("  note: %s\n", words.Plain(note))
	}
}

func withDeviation(s leaderboard.Spread, format func(float64) string) string {
	switch s.Count {
	case 0:
		return "none"
	case 1:
		return format(s.Mean)
	}
	return format(s.Mean) + " ± " + format(s.Deviation)
}

// scoreLines go on from a line that gives the geometric mean.
func scoreLines(s leaderboard.Summary) (lines []string) {
	r := s.Reward
	if r.NotPositive > 0 {
		line := fmt.Sprintf("it is 0 because %d of the %s are 0 or less", r.NotPositive, words.Count(r.Count, "reward"))
		if r.NotPositive < r.Count {
			line += "; that of the others is " + reward(r.GeomeanPositive)
		}
		lines = append(lines, line)
	}
	if s.Repeats != nil && s.Repeats.Most > 0 {
		lines = append(lines, fmt.Sprintf("in each of %d repeats it is from %s to %s (standard deviation %s)", s.Repeats.Count, reward(s.Repeats.Least), reward(s.Repeats.Most), reward(s.Repeats.Deviation)))
	} else if s.Repeats == nil && len(s.Programs) > 1 && r.Count%len(s.Programs) != 0 {
		lines = append(lines, "some programs have more rewards than others, and so weigh more")
	}
	line := fmt.Sprintf("mean reward %s, mean wall time %s", withDeviation(r.Spread, reward), withDeviation(s.Walltime, report.Elapsed))
	if s.Rows > 1 {
		line += " (± is the standard deviation)"
	}
	return append(lines, line)
}

func measuredBy(h leaderboard.Heading) string {
	if h.RewardName == "" {
		return fmt.Sprintf("LLVM %d", h.LLVM)
	}
	return fmt.Sprintf("%s on LLVM %d", h.RewardName, h.LLVM)
}

func checksLine(v *leaderboard.Validation) string {
	return fmt.Sprintf("replayed %s: compared the reward in %d, and the program's output in %d", words.Count(len(v.Verdicts), "row"), v.RewardsChecked, v.BehaviourChecked)
}

// printFaults puts those of rewards last, since any other matters more.
func (a *app) printFaults(v *leaderboard.Validation) {
	var grave, rewards []string
	for _, verdict := range v.Verdicts {
		for i, line := range verdict.Lines() {
			if verdict.Faults[i].Kind == "reward" {
				rewards = append(rewards, line)
			} else {
				grave = append(grave, line)
			}
		}
	}
	lines := append(grave, rewards...)
	if len(lines) > faultsShown+1 {
		lines = append(lines[:faultsShown], fmt.Sprintf("and %d more, which --json lists", len(lines)-faultsShown))
	}
	for _, line := range lines {
		a.printf("%s\n", words.Plain(line))
	}
	if len(lines) > 0 {
		a.printf("\n")
	}
}

func (a *app) printEvaluation(r *leaderboard.Evaluation, seeking bool) {
	var headline string
	var lines []string
	if row := r.Results[0]; seeking && len(r.Results) == 1 && row.Reward != nil {
		headline = fmt.Sprintf("%s   reward %s (%s)", shortURI(row.Benchmark), reward(*row.Reward), measuredBy(r.Heading))
		lines = []string{row.CommandLine}
	} else {
		rows := [][]string{{"PROGRAM", "RUNS", "REWARD", "WALL TIME"}}
		for _, p := range r.Programs {
			rows = append(rows, []string{shortURI(p.Benchmark), strconv.Itoa(p.Rows), withDeviation(p.Reward.Spread, reward), withDeviation(p.Walltime, report.Elapsed)})
		}
		a.printTable(rows)
		a.printf("\n")
		headline = fmt.Sprintf("%s on %s   geometric mean reward %s (%s)", r.Policy, words.Count(len(r.Programs), "program"), reward(r.Reward.Geomean), measuredBy(r.Heading))
		lines = scoreLines(r.Summary)
	}
	if e := r.Effort; e != nil {
		line := fmt.Sprintf("%s steps in %s, from seed %d", report.Number(float64(e.Steps)), words.Count(e.Episodes, "episode"), r.Seed)
		if e.Failed > 0 {
			line += fmt.Sprintf("; the pass failed in %d", e.Failed)
		}
		lines = append(lines, line)
	} else if r.Policy != leaderboard.RandomSearch {
		lines = append(lines, fmt.Sprintf("%d %s actions in each run, from seed %d", r.EpisodeSteps, r.Actions, r.Seed))
	}
	if v := r.Validation; v != nil {
		a.printFaults(v)
		lines = append(lines, fmt.Sprintf("%s; %d of %d valid", checksLine(v), v.Valid, v.Rows))
	} else {
		lines = append(lines, "not validated")
	}
	if len(r.Skipped) > 0 {
		lines = append(lines, "left out, since they could not be loaded: "+words.FirstFew(r.Skipped, 3))
	}
	if r.Output != "" {
		line := fmt.Sprintf("%s has %s", r.Output, words.Count(len(r.Results), "row"))
		if r.Resumed > 0 {
			line += fmt.Sprintf(", %d from before", r.Resumed)
		}
		if left := r.Planned - len(r.Results); left > 0 {
			line += fmt.Sprintf("; the same command with --resume adds the other %d", left)
		}
		lines = append(lines, line)
	} else if len(r.Results) > 1 {
		lines = append(lines, "-o FILE.csv would keep the passes, and --json print them")
	}
	if len(r.Bitcode) > 0 {
		lines = append(lines, "wrote "+words.FirstFew(r.Bitcode, 3))
	}
	a.printSummary(headline, lines, r.Heading)
}

func (a *app) printValidated(r *leaderboard.Validated) {
	failed := map[string]int{}
	for _, v := range r.Verdicts {
		failed[v.Benchmark] += min(len(v.Faults), 1)
	}
	rows := [][]string{{"PROGRAM", "ROWS", "FAILED", "REWARD IN THE FILE", "REPLAYED"}}
	for i, p := range r.Claimed.Programs {
		rows = append(rows, []string{
			shortURI(p.Benchmark), strconv.Itoa(p.Rows), strconv.Itoa(failed[p.Benchmark]),
			withDeviation(p.Reward.Spread, reward), withDeviation(r.Replayed.Programs[i].Reward.Spread, reward),
		})
	}
	a.printTable(rows)
	a.printf("\n")
	a.printFaults(&r.Validation)
	lines := []string{checksLine(&r.Validation)}
	if replayed := r.Replayed.Reward; replayed.Count > 0 {
		line := "geometric mean reward " + reward(replayed.Geomean)
		if claimed := r.Claimed.Reward; claimed.Count > 0 && reward(claimed.Geomean) != reward(replayed.Geomean) {
			line += " in the replays, and " + reward(claimed.Geomean) + " in the file"
		}
		lines = append(append(lines, line), scoreLines(r.Replayed)...)
	}
	a.printSummary(fmt.Sprintf("%d of %s valid (%s)", r.Valid, words.Count(r.Rows, "row"), measuredBy(r.Heading)), lines, r.Heading)
}

func (a *app) printReplayed(r *leaderboard.Replayed) {
	rows := [][]string{{"STEP", "PASS", "RETURN", "REWARD"}}
	for i, s := range r.Steps {
		earned := fmt.Sprintf("%+.4f", s.Reward)
		if s.Failure != "" {
			earned = "failed: " + s.Failure
		} else if s.NoEffect {
			earned = "no effect"
		}
		rows = append(rows, []string{strconv.Itoa(i + 1), s.Action, reward(s.Return), earned})
	}
	if len(r.Steps) > 0 {
		a.printTable(rows)
		a.printf("\n")
	}
	lines := []string{fmt.Sprintf("row %d of %s, %s", r.Line, r.File, words.Count(len(r.Steps), "step"))}
	for _, s := range r.Sizes {
		lines = append(lines, fmt.Sprintf("%s: %s → %s, and %s at -Oz", s.Name, report.Number(s.O0), report.Number(s.Final), report.Number(s.Oz)))
	}
	if r.BehaviourChecked && r.Bitcode != "" {
		lines = append(lines, "wrote "+r.Bitcode+", whose output is the same as before any pass")
	} else if r.Bitcode != "" {
		lines = append(lines, "wrote "+r.Bitcode+", which was not run")
	}
	a.printSummary(fmt.Sprintf("%s   reward %s (%s)", shortURI(r.Benchmark), reward(r.Return), measuredBy(r.Heading)), lines, r.Heading)
}
