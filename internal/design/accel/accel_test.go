package accel

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var unlimited = math.Inf(1)

// roomy has one PE with an array of 8 × 16, and the largest memories.
var roomy = Design{1, 1, 16, 2, 1 << 24, 1 << 22, 1 << 16, 1 << 15, 1 << 14, 20}

func (d Design) with(parameter int, value int64) Design {
	d[parameter] = value
	return d
}

func dense(m, k, n float64) Layer {
	return Layer{Name: "fc", Kind: Dense, Groups: 1, M: m, K: k, N: n, Weights: true, Input: m * k, Output: m * n, Steps: 1}
}

func convolution(side, in, out float64) Layer {
	l := dense(side*side, 9*in, out)
	l.Kind, l.Input = Convolution, side*side*in
	return l
}

func depthwise(side, channels float64) Layer {
	size := side * side * channels
	return Layer{Kind: Depthwise, Groups: channels, M: side * side, K: 9, N: 1, Weights: true, Input: size, Output: size, Steps: 1}
}

func of(layers ...Layer) *Workload { return NewWorkload("test", layers) }

func TestTheSpaceHasTheThesissSize(t *testing.T) {
	size := 1
	for _, p := range Parameters {
		size *= len(p.Values)
	}
	if size != 452_760_000 {
		t.Errorf("the space has %d designs", size)
	}
}

func TestAreaIsNearTheTwoThatTheThesisGives(t *testing.T) {
	for design, want := range map[Design]float64{
		{4, 6, 64, 4, 2097152, 131072, 32768, 4096, 512, 30}:  46.78,
		{4, 8, 128, 6, 1048576, 131072, 8192, 4096, 2048, 30}: 92.05,
	} {
		if got := design.Area(); math.Abs(got/want-1) > 0.13 {
			t.Errorf("%v takes %.2f mm², and in table 74 %.2f", design, got, want)
		}
	}
}

func TestArrayCycles(t *testing.T) {
	for name, c := range map[string]struct {
		design Design
		layer  Layer
		want   float64
	}{
		"3 folds of 2 blocks":            {roomy, dense(100, 20, 30), 3*2*(16+16+100-2) - 1},
		"rows dealt to 4 columns of PEs": {roomy.with(PEsX, 4), dense(100, 20, 30), 3*2*(16+16+25-2) - 1},
		"blocks dealt to 2 rows of PEs":  {roomy.with(PEsY, 2), dense(100, 20, 30), 3*(16+16+100-2) - 1},
		"PEs beyond the blocks are idle": {roomy.with(PEsY, 32), dense(100, 20, 30), 3*(16+16+100-2) - 1},
		// 16 KiB hold 195 rows of 20 inputs and 16 accumulators.
		"6 tiles":                   {roomy.with(PEMemory, 1<<18), dense(1000, 20, 30), 3*2*(6*30+1000) - 1},
		"3 channels share an array": {roomy.with(Lanes, 8), depthwise(10, 12), 4*(64+16+100-2) - 1},
	} {
		if got := of(c.layer).Evaluate(c.design, unlimited); got.Busy != c.want {
			t.Errorf("%s: %+v, want %v busy cycles", name, got, c.want)
		}
	}
}

func TestEachFailureHasItsBorder(t *testing.T) {
	for want, c := range map[Failure]struct {
		layer     Layer
		design    Design
		parameter int
		fits      int64
	}{
		FilterTooLong:  {dense(1, 4096, 16), roomy, CoreMemory, 2 * 4096 * 8},
		RowTooLong:     {dense(1, 20000, 16), roomy, PEMemory, 2 * (20000 + 4*16) * 8},
		ProgramTooLong: {dense(1, 800, 1600), roomy, InstructionMemory, 100 * 100},
		TilesTooLarge:  {dense(1, 64, 64), roomy.with(PEsY, 4), ParameterMemory, 2 * 4 * 8 * 16 / wordBytes},
		RowsTooWide:    {dense(9, 1024, 16), roomy.with(PEsX, 4), ActivationMemory, 2 * 4 * 1024 / wordBytes},
	} {
		w := of(c.layer)
		if r := w.Evaluate(c.design.with(c.parameter, c.fits), unlimited); !r.Feasible() {
			t.Errorf("just enough %s: %+v", want, r)
		}
		if r := w.Evaluate(c.design.with(c.parameter, c.fits-1), unlimited); r.Failure != want || r.Layer != "fc" || r.Milliseconds() != 0 {
			t.Errorf("too little %s: %+v", want, r)
		}
	}
	w := of(dense(1, 8, 8))
	if !w.Evaluate(roomy, roomy.Area()).Feasible() || w.Evaluate(roomy, roomy.Area()-0.01).Failure != TooLarge {
		t.Error("the area's limit is not at the design's area")
	}
}

func TestWeightsThatDoNotFitComeFromDRAMInEveryStep(t *testing.T) {
	recurrent := dense(1, 512, 2048)
	recurrent.Steps = 10
	wide := Design{1, 8, 256, 32, 1 << 20, 2 * 512 * 8, 1 << 16, 1 << 15, 1 << 14, 20}
	const weights = 512 * 2048
	want := 10 * math.Ceil(weights/20.0+weights*dramLatency/float64(256<<10))
	if r := of(recurrent).Evaluate(wide, unlimited); r.Cycles.DRAM != want {
		t.Errorf("%+v, want %v cycles of DRAM", r, want)
	}
	// The room for one of the two layers goes to that which is read ten times.
	if r := of(dense(1, 512, 2048), recurrent).Evaluate(wide.with(CoreMemory, 3*512*8), unlimited); r.Cycles.DRAM != want/10 {
		t.Errorf("%+v, want %v cycles of DRAM", r, want/10)
	}
}

// networks are a convolutional, a depthwise, a recurrent and a wide dense one.
func networks() []*Workload {
	recurrent := dense(1, 1024, 4096)
	recurrent.Steps = 50
	first := convolution(112, 3, 32)
	first.External = first.Input
	return []*Workload{
		of(first, convolution(56, 64, 64), convolution(28, 128, 128), convolution(14, 256, 256), convolution(7, 512, 512)),
		of(first, depthwise(112, 32), dense(3136, 32, 96), depthwise(56, 96), dense(784, 96, 240), depthwise(14, 960)),
		of(recurrent),
		of(slices.Repeat([]Layer{dense(128, 768, 3072), dense(128, 3072, 768)}, 12)...),
	}
}

func TestEveryParameterCostsAreaAndCanBuySpeed(t *testing.T) {
	rng, workloads := rand.New(rand.NewPCG(1, 0)), networks()
	for i, p := range Parameters {
		gain := 0.0
		for range 2000 {
			w, d, level := workloads[rng.IntN(len(workloads))], Random(rng), rng.IntN(len(p.Values)-1)
			less, more := w.Evaluate(d.with(i, p.Values[level]), unlimited), w.Evaluate(d.with(i, p.Values[level+1]), unlimited)
			if more.Area <= less.Area {
				t.Fatalf("more %s is free in %v", p.Name, d)
			}
			if less.Feasible() && more.Feasible() {
				gain = max(gain, less.Milliseconds()/more.Milliseconds())
			}
		}
		if gain < 1.02 {
			t.Errorf("a step up in %s gains at most %.3f×", p.Name, gain)
		}
	}
}

func TestNoDesignBeatsItsMultipliersOrItsDRAM(t *testing.T) {
	for _, w := range networks() {
		for r := range w.Sample(5000, 1, unlimited) {
			c := r.Design.chip()
			least := max(w.MultiplyAdds/(c.x*c.y*c.rows*c.columns), (w.Weights-c.x*c.y*c.columns*c.coreBytes)/c.bandwidth)
			if r.Feasible() && !(r.Cycles.Total() >= least) {
				t.Fatalf("%+v takes fewer than %v cycles", r, least)
			}
		}
	}
}

func TestWorkloadsWantDifferentDesigns(t *testing.T) {
	workloads := networks()
	var bests []Row
	for _, w := range workloads {
		var tally Tally
		var best Row
		for r := range w.Sample(20_000, 1, DefaultArea) {
			if tally.Add(r.Result); r.Feasible() && r.Milliseconds() == tally.Best {
				best = r
			}
		}
		if share := float64(tally.Feasible) / float64(tally.Rows); share < 0.01 || share > 0.25 {
			t.Errorf("%+v: most designs should fail, but not all", tally)
		}
		bests = append(bests, best)
	}
	for i, own := range bests {
		for j, other := range bests {
			if i != j && EvaluateAll(workloads[i:i+1], other.Design, DefaultArea).Milliseconds() <= own.Milliseconds() {
				t.Errorf("workload %d runs as well on the best design for %d", i, j)
			}
		}
	}
}

func TestALogReadsBack(t *testing.T) {
	w := NewWorkload("=a,b", []Layer{convolution(14, 64, 64)})
	var text strings.Builder
	if err := WriteLog(&text, w.Sample(50, 3, DefaultArea)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(text.String(), "\n\"'=a,b\",1,0,0,36864,12544,7225344,576,") {
		t.Errorf("the name is not guarded, or the features are wrong:\n%.400s", text.String())
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	designs, lines, err := ReadDesigns(path)
	if err != nil || len(designs) != 50 || lines[49] != 51 {
		t.Fatalf("%d designs on lines %v: %v", len(designs), lines, err)
	}
	for i, r := range slices.Collect(w.Sample(60, 3, DefaultArea))[:50] {
		if r.Design != designs[i] {
			t.Errorf("row %d is %v, want %v", i, designs[i], r.Design)
		}
	}
}

func BenchmarkEvaluate(b *testing.B) {
	var layers []Layer
	for i := range 50 {
		layers = append(layers, convolution(14, float64(16+i), 64))
	}
	w := of(layers...)
	for b.Loop() {
		if !w.Evaluate(roomy, unlimited).Feasible() {
			b.Fatal("a failure ends the evaluation early")
		}
	}
}
