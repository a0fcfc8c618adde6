package report

// Size is the evidence of making one object file smaller.
type Size struct {
	Run
	// RelativeSize is the output's bytes over the baseline's, and 1 when they are the same.
	RelativeSize float64 `json:"relative_size"`
	// Before is the compiler's own object, under the input's path. After is the output.
	Before      Object      `json:"before"`
	After       Object      `json:"after"`
	StackGrowth StackGrowth `json:"stack_growth"`

	Compiler Compiler `json:"compiler"`
	// DriverOnly is set when there was no libLLVM, so that only the compiler's options were searched.
	DriverOnly bool `json:"driver_only"`
	// Warnings is what the compiler printed about the input.
	Warnings string `json:"warnings,omitempty"`

	// Functions lists those whose size changed, the largest saving first.
	Functions []Function `json:"functions"`
	// Moves is the recipe of the output.
	Moves []Move `json:"moves"`

	// Checks says what was verified without running the code, a few words each.
	Checks []string `json:"checks"`
	// CheckCommand is the user's test, if there is one.
	CheckCommand string `json:"check_command,omitempty"`
	// BehaviourChecked is set when that test passed on the output, and is known to depend on it.
	BehaviourChecked bool `json:"behaviour_checked"`
	// CheckIsBlind is set when that test also passed on an empty file.
	CheckIsBlind bool `json:"check_is_blind,omitempty"`
}

// Object describes one side of a run.
type Object struct {
	Path string `json:"path"`
	// Bytes is the size of all sections that are loaded and stored: Code, Data and Unwind.
	Bytes  int `json:"bytes"`
	Code   int `json:"code"`
	Data   int `json:"data"`
	Unwind int `json:"unwind"`
	// Zeroed is the data that takes memory and is not stored.
	Zeroed int `json:"zeroed"`
	// Stack is the deepest stack below any entry point, counting this object's frames only.
	Stack int `json:"stack"`
}

// StackGrowth is the largest growth of the stack below any one entry point.
type StackGrowth struct {
	Bytes int    `json:"bytes"`
	At    string `json:"at,omitempty"`
	Limit int    `json:"limit"`
}

// Compiler says what the baseline was compiled with.
type Compiler struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	Build   string `json:"build"`
	Library string `json:"library,omitempty"`
	// Machine is what the object is for. It is empty for a format that cannot be measured, whose figures are all zero.
	Machine string   `json:"machine"`
	Flags   []string `json:"flags"`
}

// Function is one function's bytes in both objects. A side that lacks it has zero.
type Function struct {
	Symbol string `json:"symbol"`
	Name   string `json:"name"` // demangled
	Before int    `json:"before"`
	After  int    `json:"after"`
}

// Change is negative for a function that shrank.
func (f Function) Change() int { return f.After - f.Before }

// Move is a pass, option or choice, where it applies, and its argument.
type Move struct {
	Name string `json:"name"`
	Site string `json:"site,omitempty"`
	Arg  string `json:"arg,omitempty"`
	// Place is Site with its symbols demangled.
	Place string `json:"-"`
}
