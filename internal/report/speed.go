package report

// Speed is the evidence of optimizing a model, or of comparing two. Parts that
// do not apply are left zero.
type Speed struct {
	Run
	// Speedup is that of the first timing, and 1 when the original is kept or nothing was timed.
	Speedup float64 `json:"speedup"`

	// Before is the input, or compare's first model; After is the output, or its second.
	Before  Model   `json:"before"`
	After   Model   `json:"after"`
	Machine Machine `json:"machine"`

	// Timings has one entry for each size, the one that matters most first. When
	// optimize keeps the original, they are those of the best candidate that it
	// turned down, if there was one.
	Timings []Timing `json:"timings"`
	// Sizes is the first size, which a run with no candidate to time has too.
	Sizes string `json:"sizes,omitempty"`
	// SizesChosen is set when burnish, not the user or the model, chose the first size.
	SizesChosen bool `json:"sizes_chosen"`
	// Verification is nil when nothing was run to compare the two.
	Verification *Verification `json:"verification,omitempty"`
	// FrozenInputs names the weights that were listed as inputs and are now constants.
	FrozenInputs []string `json:"frozen_inputs,omitempty"`

	// Rules lists the rules that made the output, in the order of their first use.
	Rules []Rule `json:"rules"`
}

// Model describes one side of a run. A figure that was not measured is zero.
type Model struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"` // external data included
	Nodes int    `json:"nodes"`
	// LoadSeconds is the time to create a session.
	LoadSeconds float64 `json:"load_seconds,omitempty"`
	// MemoryBytes is the growth in resident memory after loading and one run.
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	// Kernels, MultiplyAdds and TrafficBytes count one run at the first size.
	Kernels      int     `json:"kernels,omitempty"`
	MultiplyAdds float64 `json:"multiply_adds,omitempty"`
	TrafficBytes float64 `json:"traffic_bytes,omitempty"`
	// OperatorSeconds is the time of one such run in each of the runtime's operators.
	OperatorSeconds map[string]float64 `json:"operator_seconds,omitempty"`
}

// Machine says what was measured on.
type Machine struct {
	CPU      string `json:"cpu"`
	Runtime  string `json:"runtime"` // ONNX Runtime's version
	Build    string `json:"build"`   // its build string
	Library  string `json:"library"`
	Provider string `json:"provider"`
	Threads  int    `json:"threads"`
}

// Timing is a paired comparison of the two models at one size.
type Timing struct {
	Sizes string `json:"sizes"` // as --shape takes them
	// Before and After are medians per run.
	Before float64 `json:"before_seconds"`
	After  float64 `json:"after_seconds"`
	// Low and High bound the 95% confidence interval of Speedup.
	Speedup float64 `json:"speedup"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	// BeforeSamples and AfterSamples are the paired times, which the page plots.
	BeforeSamples []float64 `json:"-"`
	AfterSamples  []float64 `json:"-"`
}

// Verification says on what the two models were found to agree.
type Verification struct {
	Inputs  int      `json:"inputs"`  // sets of input values
	Shapes  []string `json:"shapes"`  // the distinct sizes among them
	Outputs int      `json:"outputs"` // of the model
	Tensors int      `json:"tensors"` // rewritten inner tensors that were compared
	// Tolerance is the user's, or zero for each type's default.
	Tolerance float64 `json:"tolerance,omitempty"`
	// Largest is among the outputs, and LargestInner among the inner tensors.
	Largest      Difference `json:"largest"`
	LargestInner Difference `json:"largest_inner"`
	Branches     []Branch   `json:"branches,omitempty"`
	// Random is set when random nodes were seeded alike for the comparison.
	Random bool `json:"random,omitempty"`
	// Notes says what could not be compared.
	Notes []string `json:"notes,omitempty"`
}

// Difference is the largest difference among some tensors.
type Difference struct {
	// Relative is a share of the tensor's largest magnitude.
	Relative float64 `json:"relative"`
	Tensor   string  `json:"tensor,omitempty"`
	Input    string  `json:"input,omitempty"`
}

// Branch is one side of an If.
type Branch struct {
	If        string `json:"if"`
	Side      string `json:"side"` // "then" or "else"
	Exercised bool   `json:"exercised"`
}

// allCleanUps names the Rule that holds the joint saving of the clean-ups of the
// input. Each of them has a Rule too, with its count and no saving.
const allCleanUps = "clean-up"

// Rule is one rule's part in the result.
type Rule struct {
	Name  string `json:"name"`
	Count int    `json:"count"` // of places rewritten
	// Saved is the estimated time that its moves took off one run, as a share of
	// the original's. It is negative for a rule that only prepares another's gain.
	Saved float64 `json:"saved"`
	// CleanUp marks a rule that was applied wherever it fits, and so has no saving of its own.
	CleanUp bool `json:"clean_up,omitempty"`
}
