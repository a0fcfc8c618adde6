package accel

import "math"

// Failure is why a design cannot be built, or cannot run a workload. It is "" if it can.
type Failure string

// Each but the first names the memory that a layer does not fit into.
const (
	TooLarge       Failure = "area"
	FilterTooLong  Failure = "core memory"
	RowTooLong     Failure = "PE memory"
	ProgramTooLong Failure = "instruction memory"
	TilesTooLarge  Failure = "parameter memory"
	RowsTooWide    Failure = "activation memory"
)

// Cycles divides a run among what held each layer up.
type Cycles struct {
	Array  float64 `json:"array"`
	Vector float64 `json:"vector"`
	Bus    float64 `json:"bus"`
	DRAM   float64 `json:"dram"`
	// Control is the starting of layers, and the fetching of instructions.
	Control float64 `json:"control"`
}

// Total is the length of the run.
func (c Cycles) Total() float64 { return c.Array + c.Vector + c.Bus + c.DRAM + c.Control }

// Result is what the model says of one design on one workload. After a failure it has no cycles.
type Result struct {
	Area    float64 // mm²
	Failure Failure
	Layer   string // that failed
	Cycles  Cycles
	// Busy is the cycles of the arrays alone, as if nothing ever made them wait.
	Busy float64
}

// Feasible reports whether the design is within the area and runs the workload.
func (r Result) Feasible() bool { return r.Failure == "" }

// Milliseconds is the latency of one run.
func (r Result) Milliseconds() float64 { return r.Cycles.Total() / (cyclesPerSecond / 1e3) }

// Evaluate estimates one run of the workload, after earlier ones have filled the memories.
// Layers run one after another. Within one, computing and all transfers overlap.
func (w *Workload) Evaluate(d Design, maxArea float64) Result {
	r, c := Result{Area: d.Area()}, d.chip()
	if r.Area > maxArea {
		return Result{Area: r.Area, Failure: TooLarge}
	}
	// Partial sums never leave a PE, so a core needs a whole filter, and room to load the next.
	spare := c.coreBytes - 2*w.LongestFilter
	if spare < 0 {
		return Result{Area: r.Area, Failure: FilterTooLong, Layer: w.longest}
	}
	// The PEs of a row of the grid hold the same weights, so only y adds to the room for them.
	cache := c.y * c.columns * spare
	program := 0.0
	for i := range w.layers {
		l := &w.layers[i]
		m, failure := c.place(&l.Layer)
		if failure != "" {
			return Result{Area: r.Area, Failure: failure, Layer: l.Name}
		}
		resident := 0.0
		if l.Weights {
			resident = min(max(cache-l.ahead, 0)/l.peers, 1)
		}
		bus, dram := c.transfers(&l.Layer, &m, resident)
		vector := math.Ceil(l.Ops / (m.x * m.y * c.columns))
		runs := l.copies * l.Steps
		switch longest := max(m.cycles, vector, bus, dram); longest {
		case m.cycles:
			r.Cycles.Array += runs * longest
		case vector:
			r.Cycles.Vector += runs * longest
		case bus:
			r.Cycles.Bus += runs * longest
		default:
			r.Cycles.DRAM += runs * longest
		}
		r.Cycles.Control += runs * (launchCycles + 2*(c.x+c.y))
		r.Busy += runs * m.cycles
		program += l.copies * m.instructions
	}
	// The grid waits for the part of the program that cannot stay on the chip.
	r.Cycles.Control += math.Ceil(max(program-c.instructions, 0) * wordBytes / c.bandwidth)
	return r
}

// mapping is how a layer lies on the grid.
type mapping struct {
	x, y         float64 // the PEs that have work
	tiles        float64 // into which a PE's share of the input is cut
	sweeps       float64 // blocks of filters that a PE runs over the same input
	cycles       float64 // of the busiest array
	instructions float64
}

// place deals a product's M rows to the grid's columns, and its filters, in blocks as wide
// as an array, to the grid's rows. The weights stand still while a tile of rows flows past.
func (c *chip) place(l *Layer) (mapping, Failure) {
	m := mapping{x: c.x, y: c.y, tiles: 1, sweeps: 1, instructions: c.x * c.y}
	if l.Kind != Vector {
		// Small groups, as those of a depthwise convolution, share an array along its diagonal.
		packed := 1.0
		if l.Groups > 1 {
			packed = max(min(math.Floor(c.rows/l.K), math.Floor(c.columns/l.N), math.Ceil(l.Groups/c.y)), 1)
		}
		k, n := packed*l.K, packed*l.N
		folds, across := math.Ceil(k/c.rows), math.Ceil(n/c.columns)
		blocks := math.Ceil(l.Groups/packed) * across
		m.x, m.y, m.sweeps = min(c.x, l.M), min(c.y, blocks), math.Ceil(across/c.y)

		// Neighbouring windows overlap, so each row after the first adds less than K.
		fresh := min(l.Input/(l.M*l.Groups), l.K)
		tile := math.Floor((c.peBytes/2 - (k - packed*fresh)) / (packed*fresh + accumulatorBytes*min(n, c.columns)))
		switch {
		case tile < 1:
			return m, RowTooLong
		case m.y*min(k, c.rows)*min(n, c.columns) > c.parameterBytes/2:
			return m, TilesTooLarge
		case m.x*min(l.Groups, m.y*packed)*fresh > c.activationBytes/2:
			return m, RowsTooWide
		}
		share := math.Ceil(l.M / c.x)
		m.tiles = math.Ceil(share / tile)
		// A pass shifts the weights in, then fills the array, streams the tile and drains.
		m.cycles = math.Ceil(blocks/c.y)*folds*(m.tiles*(2*c.rows+c.columns-2)+share) - 1
		m.instructions = m.x * blocks * folds * m.tiles
	}
	if m.instructions > c.instructions {
		return m, ProgramTooLong
	}
	return m, ""
}

// transfers returns the cycles of the buses and of DRAM, given the share of the layer's
// weights that is on the chip already.
func (c *chip) transfers(l *Layer, m *mapping, resident float64) (bus, dram float64) {
	operand, live := (1-resident)*l.operand(), l.Input+l.Side+l.Output
	if !l.Weights {
		live += operand
	}
	// One half of the PE memories holds tiles, and the other the tensors between layers.
	spilled := 0.0
	if room := c.x * c.y * c.peBytes / 2; live > room {
		spilled = 1 - room/live
	}
	// A burst fills half a buffer, and each waits for DRAM to answer.
	perActivation := 1/c.bandwidth + dramLatency/(c.activationBytes/2)
	perOperand := 1/c.bandwidth + dramLatency/(c.parameterBytes/2)
	if !l.Weights {
		perOperand *= spilled
	}
	moving := func(inputReads, operandReads float64) (bus, dram float64) {
		activations := inputReads*l.Input + l.Side + l.Output
		bus = max(activations/m.x, operandReads*operand/m.y) / busBytes
		dram = (spilled*activations+l.External)*perActivation + operandReads*operand*perOperand
		return math.Ceil(bus), math.Ceil(dram)
	}
	// With several tiles, either the operand comes again for each, or the input for each sweep.
	bus, dram = moving(1, m.tiles)
	if m.tiles > 1 {
		if otherBus, otherDRAM := moving(m.sweeps, 1); max(otherBus, otherDRAM) < max(bus, dram) {
			return otherBus, otherDRAM
		}
	}
	return bus, dram
}
