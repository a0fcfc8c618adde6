package measure

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// overhead is what the profiler adds to a kernel's reading, in seconds. It
// formats every tensor's shape while its clock runs.
type overhead struct {
	perKernel, perTensor float64
	// floor is the true time of a kernel that has nothing to do.
	floor float64
}

// net removes the overhead from a reading.
func (o overhead) net(seconds float64, tensors int) float64 {
	return max(seconds-o.perKernel-o.perTensor*float64(tensors), o.floor)
}

// total is the net time of one run.
func (o overhead) total(t *tally) (seconds float64) {
	for _, s := range t.series {
		seconds += o.net(low(s.readings), s.tensors()) * float64(s.calls)
	}
	return seconds
}

// matters reports whether the overhead is enough of a run to be told from noise.
func (o overhead) matters(t *tally) bool { return o.total(t) < 0.85*overhead{}.total(t) }

// fit raises the overhead until a model's kernels add up to its time without the
// profiler. Among real kernels, which evict its code and data from the caches,
// the profiler takes up to about twice as long as in a probe.
func (o overhead) fit(t *tally, plain float64) overhead {
	fitted := o
	for factor := 1.0; factor <= 2.5 && fitted.total(t) > plain; factor += 0.05 {
		fitted.perKernel, fitted.perTensor = factor*o.perKernel, factor*o.perTensor
	}
	return fitted
}

const (
	probeLength  = 64
	probePasses  = 16
	probeRepeats = 3
	wideProbe    = 5 // inputs to each node
)

var probeFeed = ort.Feed{"0": tensor.Zeros(tensor.Float32, 1, 1, 1, 1)}

// probe is a chain of kernels that do next to nothing, and that ONNX Runtime does not fuse.
func probe(length, inputs int) *graph.Model {
	port := func(i int) []graph.Port { return []graph.Port{{Name: strconv.Itoa(i), Type: tensor.Float32}} }
	g := &graph.Graph{Name: "probe", Inputs: port(0), Outputs: port(length)}
	for i := range length {
		g.Nodes = append(g.Nodes, &graph.Node{Op: "Sum", Inputs: slices.Repeat([]string{strconv.Itoa(i)}, inputs), Outputs: []string{strconv.Itoa(i + 1)}})
	}
	return &graph.Model{IRVersion: 7, Opsets: []graph.Opset{{Version: 13}}, Graph: g}
}

func withModel(m *graph.Model, use func(path string) error) error {
	data, err := modelfile.Encode(m)
	if err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch("", "burnish-probe-")
	if err != nil {
		return err
	}
	path := filepath.Join(scratch.Dir, "probe.onnx")
	if err = os.WriteFile(path, data, 0o600); err == nil {
		err = use(path)
	}
	return errors.Join(err, scratch.Close())
}

// calibrate runs a narrow and a wide probe with the profiler and without.
func calibrate(ctx context.Context, runtime *ort.Runtime) (overhead, error) {
	var narrows, slopes, floors []float64
	for range probeRepeats {
		narrow, floor, err := excess(ctx, runtime, 1)
		if err != nil {
			return overhead{}, err
		}
		wide, _, err := excess(ctx, runtime, wideProbe)
		if err != nil {
			return overhead{}, err
		}
		narrows, slopes, floors = append(narrows, narrow), append(slopes, (wide-narrow)/(wideProbe-1)), append(floors, floor)
	}
	narrow := median(narrows) // with one input and one output
	perTensor := min(max(0, median(slopes)), narrow/2)
	return overhead{perKernel: narrow - 2*perTensor, perTensor: perTensor, floor: slices.Min(floors)}, nil
}

// excess returns how much longer a probe's kernel reads than it takes, and what it takes.
func excess(ctx context.Context, runtime *ort.Runtime, inputs int) (extra, actual float64, err error) {
	err = withModel(probe(probeLength, inputs), func(path string) error {
		p, err := runtime.Profile(ctx, path, ort.SaveNothing)
		if err != nil {
			return err
		}
		defer p.Close()
		plan := ort.Plan{MinPasses: probePasses}
		if _, err := runtime.Time(ctx, probeFeed, plan, p.Session); err != nil {
			return err
		}
		runs, err := p.End(ctx)
		if err != nil {
			return err
		}
		plain, err := runtime.Time(ctx, probeFeed, plan, p.Session)
		if err != nil {
			return err
		}
		actual = low(plain[0]) / probeLength
		for _, r := range newTally(nil, runs).readings() {
			extra = max(0, r.seconds-actual)
		}
		return nil
	})
	return extra, actual, err
}
