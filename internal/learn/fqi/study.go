package fqi

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Study runs every combination of some choices, on several seeds.
type Study struct {
	Methods       []Method
	Distributions []Distribution
	Networks      []string
	Samples       []int
	GradientSteps []int
	Stops         []Stop

	Iterations int
	// Seeds counts the runs of each variant, of which the first has Seed.
	Seeds int
	Seed  uint64
	// Project adds the fit of each network to Q* itself.
	Project bool
	// Progress, if set, is told of each run that has ended.
	Progress func(done, total int)
}

// Outcome is how a variant fared.
type Outcome struct {
	Variant
	// Final has, for each seed, the mean of the last tenth of its iterations.
	Final []Measures `json:"seeds"`
	// Curve has, for each iteration, the mean of the seeds.
	Curve []Measures `json:"curve"`
}

// Projection is how near a network comes to Q* when it is fitted to that.
type Projection struct {
	Network string `json:"network"`
	// Returns and QErrors have an element for each seed.
	Returns []float64 `json:"returns"`
	QErrors []float64 `json:"q_errors"`
}

// Variants lists the combinations, without those that differ only in a choice that does not apply.
func (s *Study) Variants() ([]Variant, error) {
	all := []Variant{{}}
	all = crossed(all, s.Methods, func(v *Variant, x Method) { v.Method = x })
	all = crossed(all, s.Distributions, func(v *Variant, x Distribution) { v.Distribution = x })
	all = crossed(all, s.Networks, func(v *Variant, x string) { v.Network = x })
	all = crossed(all, s.Samples, func(v *Variant, x int) { v.Samples = x })
	all = crossed(all, s.GradientSteps, func(v *Variant, x int) { v.GradientSteps = x })
	all = crossed(all, s.Stops, func(v *Variant, x Stop) { v.Stop = x })
	var distinct []Variant
	for _, v := range all {
		if err := v.Check(); err != nil {
			return nil, err
		}
		if v.Method == Exact {
			v.Samples = 0
		}
		if v.Network == Table {
			v.GradientSteps, v.Stop = 0, Last
		}
		if !slices.Contains(distinct, v) {
			distinct = append(distinct, v)
		}
	}
	return distinct, nil
}

func crossed[T any](variants []Variant, choices []T, set func(*Variant, T)) (more []Variant) {
	for _, v := range variants {
		for _, choice := range choices {
			set(&v, choice)
			more = append(more, v)
		}
	}
	return more
}

// Run returns the outcomes that are complete, also with an error.
func (s *Study) Run(ctx context.Context, t *Task) (outcomes []Outcome, projections []Projection, err error) {
	variants, err := s.Variants()
	if err != nil {
		return nil, nil, err
	}
	for i, v := range variants {
		o, curves := Outcome{Variant: v}, make([][]Measures, s.Seeds)
		for run := range curves {
			if curves[run], err = t.Run(ctx, v, s.Iterations, s.Seed+uint64(run)); err != nil {
				return outcomes, nil, fmt.Errorf("%s fitting of %s on the %s distribution: %w", v.Method, v.Network, v.Distribution, err)
			}
			o.Final = append(o.Final, mean(curves[run][s.Iterations-max(s.Iterations/10, 1):]))
			if s.Progress != nil {
				s.Progress(i*s.Seeds+run+1, len(variants)*s.Seeds)
			}
		}
		for iteration := range s.Iterations {
			var seeds []Measures
			for _, curve := range curves {
				seeds = append(seeds, curve[iteration])
			}
			o.Curve = append(o.Curve, mean(seeds))
		}
		outcomes = append(outcomes, o)
	}
	if s.Project {
		projections, err = s.project(ctx, t)
	}
	return outcomes, projections, err
}

// project gives each network as many gradient steps as the longest run has.
func (s *Study) project(ctx context.Context, t *Task) (projections []Projection, err error) {
	for _, network := range s.Networks {
		p := Projection{Network: network}
		for run := range s.Seeds {
			m, err := t.Project(ctx, network, s.Iterations*slices.Max(s.GradientSteps), s.Seed+uint64(run))
			if err != nil {
				return projections, err
			}
			p.Returns, p.QErrors = append(p.Returns, m.Return), append(p.QErrors, m.QError)
		}
		projections = append(projections, p)
	}
	return projections, nil
}

// Column takes one measure from each of a list.
func Column(list []Measures, of func(Measures) float64) []float64 {
	column := make([]float64, len(list))
	for i, m := range list {
		column[i] = of(m)
	}
	return column
}

func mean(list []Measures) Measures {
	mean := func(of func(Measures) float64) float64 { return stat.Mean(Column(list, of), nil) }
	return Measures{
		Return:          mean(func(m Measures) float64 { return m.Return }),
		QError:          mean(func(m Measures) float64 { return m.QError }),
		TrainingError:   mean(func(m Measures) float64 { return m.TrainingError }),
		ValidationError: mean(func(m Measures) float64 { return m.ValidationError }),
		Entropy:         mean(func(m Measures) float64 { return m.Entropy }),
	}
}
