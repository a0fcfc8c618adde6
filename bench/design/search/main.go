// Search optimizes on the accelerator model itself, as the offline methods may not, and
// prints its best designs as a log. It is the accelerator benchmark's baseline and its bound.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/design/firefly"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/workload"
)

type cost func(accel.Design) float64

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

func run() error {
	feasible := flag.Int("feasible", 0, "run the firefly search until it has evaluated so many feasible designs")
	restarts := flag.Int("anneal", 0, "in its place, run simulated annealing so many times")
	keep := flag.Int("keep", 1, "the number of the firefly search's designs to print")
	seed := flag.Uint64("seed", 0, "the seed")
	flag.Parse()
	if flag.NArg() == 0 || (*feasible > 0) == (*restarts > 0) {
		return errors.New("give -feasible or -anneal, and the models")
	}
	models, err := workload.Load(context.Background(), flag.Args(), nil)
	if err != nil {
		return err
	}
	var workloads []*accel.Workload
	for _, m := range models {
		workloads = append(workloads, m.Workload)
	}
	latency := func(d accel.Design) float64 { return accel.EvaluateAll(workloads, d, accel.DefaultArea).Milliseconds() }
	rng := rand.New(rand.NewPCG(*seed, 0))
	var designs []accel.Design
	for range *restarts {
		designs = append(designs, anneal(latency, rng))
	}
	if *feasible > 0 {
		if designs, err = evolve(latency, *feasible, rng); err != nil {
			return err
		}
		designs = designs[:min(*keep, len(designs))]
	}
	return accel.WriteLog(os.Stdout, func(yield func(accel.Row) bool) {
		for _, d := range designs {
			if !yield(accel.EvaluateAll(workloads[:1], d, accel.DefaultArea)[0]) {
				return
			}
		}
	})
}

// evolve returns designs best first. Those that fail cost nothing, as in the thesis.
func evolve(latency cost, feasible int, rng *rand.Rand) (designs []accel.Design, err error) {
	var s space.Space
	for _, p := range accel.Parameters {
		param := space.Param{Name: p.Name, Log: p.Name != accel.Parameters[accel.Bandwidth].Name}
		for _, v := range p.Values {
			param.Values, param.Numbers = append(param.Values, strconv.FormatInt(v, 10)), append(param.Numbers, float64(v))
		}
		s.Params = append(s.Params, param)
	}
	score := func(points []space.Point, costs []float64) {
		for i, p := range points {
			costs[i] = latency(accel.At(p))
		}
	}
	found, err := firefly.Search(context.Background(), s, score, firefly.Options{Evaluations: feasible, FreeFailures: true}, rng)
	for _, f := range found {
		designs = append(designs, accel.At(f.Point))
	}
	return designs, err
}

// anneal changes up to three parameters at a time, since at the area's limit one can only
// grow if another shrinks.
func anneal(latency cost, rng *rand.Rand) accel.Design {
	const steps, hottest = 50_000, 0.1 // in the latency's logarithm
	current, now := accel.Design{}, math.Inf(1)
	best, least := accel.Random(rng), math.Inf(1)
	for step := range steps {
		next, other := current, accel.Random(rng)
		for range 1 + rng.IntN(3) {
			i := rng.IntN(len(next))
			next[i] = other[i]
		}
		if math.IsInf(now, 1) {
			next = other
		}
		if c := math.Log(latency(next)); c < now+rng.ExpFloat64()*hottest*(1-float64(step)/steps) {
			if current, now = next, c; now < least {
				best, least = current, now
			}
		}
	}
	return best
}
