package leaderboard

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Spread describes some numbers. Deviation is the sample's, and 0 for one number.
type Spread struct {
	Count     int     `json:"count"`
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"std"`
	Least     float64 `json:"min"`
	Most      float64 `json:"max"`
}

func spreadOf(values []float64) (s Spread) {
	if s.Count = len(values); s.Count > 0 {
		s.Mean, s.Least, s.Most = stat.Mean(values, nil), slices.Min(values), slices.Max(values)
	}
	if s.Count > 1 {
		s.Deviation = stat.StdDev(values, nil)
	}
	return s
}

// Rewards describes some returns.
type Rewards struct {
	Spread
	// Geomean is 0 if any return is 0 or less, as in CompilerGym, so that failing on a program
	// never raises a score. NotPositive counts those, and GeomeanPositive is over the others.
	Geomean         float64 `json:"geomean"`
	NotPositive     int     `json:"not_positive"`
	GeomeanPositive float64 `json:"geomean_of_positive"`
}

func rewardsOf(rows []Row) (r Rewards) {
	var values, logs []float64
	for _, row := range rows {
		if row.Reward == nil {
			continue
		}
		if values = append(values, *row.Reward); *row.Reward > 0 {
			logs = append(logs, math.Log(*row.Reward))
		}
	}
	if r.Spread, r.NotPositive = spreadOf(values), len(values)-len(logs); len(logs) > 0 {
		r.GeomeanPositive = math.Exp(stat.Mean(logs, nil))
	}
	if r.NotPositive == 0 {
		r.Geomean = r.GeomeanPositive
	}
	return r
}

// Score sums up some rows.
type Score struct {
	Rows     int     `json:"rows"`
	Reward   Rewards `json:"reward"`
	Walltime Spread  `json:"walltime"`
}

func scoreOf(rows []Row) Score {
	seconds := make([]float64, len(rows))
	for i, row := range rows {
		seconds[i] = row.Walltime
	}
	return Score{len(rows), rewardsOf(rows), spreadOf(seconds)}
}

// ProgramScore is the Score of one program's rows.
type ProgramScore struct {
	Benchmark string `json:"benchmark"`
	Score
}

// Summary is the Score of some rows, in all and by program.
type Summary struct {
	Score
	// Programs are in the order of their first rows.
	Programs []ProgramScore `json:"programs"`
	// Repeats is the spread of the geometric mean from one round over the programs to the
	// next. It is nil unless each program has the same number of rewards, and more than one.
	Repeats *Spread `json:"geomean_by_repeat,omitempty"`
}

func summarize(rows []Row) Summary {
	s := Summary{Score: scoreOf(rows), Programs: []ProgramScore{}}
	byProgram := map[string][]Row{}
	var rounds [][]Row
	for _, row := range rows {
		round := len(byProgram[row.Benchmark])
		if round == 0 {
			s.Programs = append(s.Programs, ProgramScore{Benchmark: row.Benchmark})
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		byProgram[row.Benchmark], rounds[round] = append(byProgram[row.Benchmark], row), append(rounds[round], row)
	}
	for i, p := range s.Programs {
		s.Programs[i].Score = scoreOf(byProgram[p.Benchmark])
	}
	if len(rounds) > 1 && len(rounds)*len(s.Programs) == s.Reward.Count {
		means := make([]float64, len(rounds))
		for i, round := range rounds {
			means[i] = rewardsOf(round).Geomean
		}
		s.Repeats = new(spreadOf(means))
	}
	return s
}
