// Package accel is an analytical model of a neural-network accelerator: a grid of
// processing elements (PEs), each a systolic array with its own memories, behind a
// controller and a DRAM interface. The design space is that of Kumar's thesis (2023,
// table 28). The formulas and constants are burnish's own, and no chip has checked
// them. The package knows the shapes of layers, and nothing of ONNX.
package accel

import "math/rand/v2"

// Parameter is one axis of the design space.
type Parameter struct {
	Name   string
	Values []int64
}

// The places of the parameters in a Design.
const (
	PEsX = iota
	PEsY
	Cores
	Lanes
	PEMemory
	CoreMemory
	InstructionMemory
	ParameterMemory
	ActivationMemory
	Bandwidth
	parameterCount
)

var counts = []int64{1, 2, 4, 6, 8, 10, 12, 14, 16, 32}

// Parameters is the design space. The names are those of a log's columns.
var Parameters = [parameterCount]Parameter{
	PEsX:              {"pes_x", counts},
	PEsY:              {"pes_y", counts},
	Cores:             {"cores", powers(2, 8)},
	Lanes:             {"lanes", counts},
	PEMemory:          {"pe_memory_bits", powers(18, 24)},
	CoreMemory:        {"core_memory_bits", powers(12, 22)},
	InstructionMemory: {"instruction_words", powers(13, 16)},
	ParameterMemory:   {"parameter_words", powers(11, 15)},
	ActivationMemory:  {"activation_words", powers(8, 14)},
	Bandwidth:         {"dram_gb_per_s", []int64{5, 10, 16, 20, 25, 30}},
}

func powers(low, high int) (values []int64) {
	for exponent := low; exponent <= high; exponent++ {
		values = append(values, 1<<exponent)
	}
	return values
}

// Design gives each parameter a positive value, which need not be one of the space's.
type Design [parameterCount]int64

// At returns the design that has these indices into each parameter's values.
func At(levels []int) (d Design) {
	for i, p := range Parameters {
		d[i] = p.Values[levels[i]]
	}
	return d
}

// Random draws a design of the space uniformly.
func Random(rng *rand.Rand) (d Design) {
	for i, p := range Parameters {
		d[i] = p.Values[rng.IntN(len(p.Values))]
	}
	return d
}

// The machine. Every weight and activation takes one byte.
const (
	cyclesPerSecond  = 1e9 // so that a GB/s is a byte per cycle
	laneWidth        = 4   // multiply-adds of a lane in each cycle
	wordBytes        = 16  // of the controller's three memories; an instruction is one word
	accumulatorBytes = 4
	busBytes         = 64  // that each row's and each column's bus carries in a cycle
	dramLatency      = 100 // cycles before the first byte of a burst
	launchCycles     = 100 // to start a layer, besides the barrier across the grid
)

// DefaultArea is the limit in mm² under which the thesis designs for one application.
const DefaultArea = 29

// Areas in mm², as round figures for a 16 nm process.
const (
	sramArea       = 0.9 / (1 << 20) // of a byte: cells of 0.074 µm² fill 70% of a macro
	bufferArea     = 2 * sramArea    // two ports, so that DRAM fills one half while the grid reads the other
	laneArea       = 0.0006          // four 8-bit multipliers, their adders and registers
	coreArea       = 0.002           // accumulator, vector unit, and the rim of a small memory
	peArea         = 0.05            // router and sequencer
	controllerArea = 1.0
	dramArea       = 0.15 // of the interface, for each GB/s
)

// chip is a design in the units that the formulas use: counts, bytes and cycles. They are
// floats, which hold every realistic count exactly and which no absurd one overflows.
type chip struct {
	x, y          float64 // PEs
	rows, columns float64 // of a PE's array: a row for each multiplier of a core, a column for each core

	peBytes, coreBytes, instructions float64
	parameterBytes, activationBytes  float64
	bandwidth                        float64
}

func (d Design) chip() chip {
	return chip{
		x: float64(d[PEsX]), y: float64(d[PEsY]),
		rows: laneWidth * float64(d[Lanes]), columns: float64(d[Cores]),
		peBytes: float64(d[PEMemory]) / 8, coreBytes: float64(d[CoreMemory]) / 8, instructions: float64(d[InstructionMemory]),
		parameterBytes: wordBytes * float64(d[ParameterMemory]), activationBytes: wordBytes * float64(d[ActivationMemory]),
		bandwidth: float64(d[Bandwidth]),
	}
}

// Area is the design's size in mm².
func (d Design) Area() float64 {
	c := d.chip()
	core := coreArea + c.rows/laneWidth*laneArea + c.coreBytes*sramArea
	pe := peArea + c.columns*core + c.peBytes*sramArea
	controller := controllerArea + c.instructions*wordBytes*sramArea + (c.parameterBytes+c.activationBytes)*bufferArea
	return c.x*c.y*pe + controller + c.bandwidth*dramArea
}
