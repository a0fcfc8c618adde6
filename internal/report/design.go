package report

import "io"

// Design is the evidence of `burnish design`. All its numbers are finite.
type Design struct {
	Command string  `json:"command"`
	Version string  `json:"version"`
	Seconds float64 `json:"seconds"`
	Method  string  `json:"method"`
	Seed    uint64  `json:"seed"`
	// Output is the file of proposals, if one was written.
	Output string `json:"output,omitempty"`

	Objective  DesignObjective   `json:"objective"`
	Log        DesignLog         `json:"log"`
	Parameters []DesignParameter `json:"parameters"`
	Contexts   *DesignContexts   `json:"contexts,omitempty"`
	Limits     []string          `json:"limits"`
	// Candidates counts the designs that were offered, and is 0 without a list.
	Candidates int `json:"candidates"`

	// Best is the best feasible row that meets the limits, if there is one.
	Best      *LoggedDesign    `json:"best_logged,omitempty"`
	Proposals []ProposedDesign `json:"proposals"`
	// Table is the file of proposals, header first.
	Table [][]string `json:"table"`
	// Coverage is the share of results that a range is meant to hold.
	Coverage float64      `json:"coverage"`
	Fit      DesignFit    `json:"fit"`
	Rules    []string     `json:"rules"`
	Prime    *PrimeChoice `json:"prime,omitempty"`

	// Notes are guesses about the log, and Warnings doubts about the proposals.
	Notes    []string `json:"notes"`
	Warnings []string `json:"warnings"`
}

// DesignObjective is the column that the designs should improve.
type DesignObjective struct {
	Name     string `json:"name"`
	Maximize bool   `json:"maximize"`
	Unit     string `json:"unit,omitempty"`
}

// DesignLog is what was read.
type DesignLog struct {
	Paths      []string    `json:"paths"`
	Format     string      `json:"format"`
	Rows       int         `json:"rows"`
	Repeats    int         `json:"repeats"` // rows with the design and context of an earlier one
	Feasible   int         `json:"feasible"`
	Failed     []RowsCause `json:"failed"`
	Unfinished []RowsCause `json:"unfinished"`
	Results    []string    `json:"results"`
	Unused     []string    `json:"unused"`
	// Units has those of the objective and the results, by name, where the cells have one.
	Units map[string]string `json:"units,omitempty"`
}

// RowsCause counts the rows that have no result for one reason.
type RowsCause struct {
	Text string `json:"cause"`
	Rows int    `json:"rows"`
}

// DesignContexts are the applications or devices of a log.
type DesignContexts struct {
	Columns []string `json:"columns"`
	Logged  []string `json:"logged"`
	// Targets are those that the designs are for. One need not be logged.
	Targets  []string `json:"targets"`
	Features []string `json:"features"`
}

// The scales of a parameter.
const (
	ConstantScale  = "constant"
	UnorderedScale = "unordered"
	LinearScale    = "linear"
	LogScale       = "log"
)

// DesignParameter is one choice of a design.
type DesignParameter struct {
	Name  string `json:"name"`
	Scale string `json:"scale"`
	// Values are in order. A continuous parameter has only its ends.
	Values     []string `json:"values"`
	Continuous bool     `json:"continuous"`
	// Numbers places the proposals' values, if they have an order: 0.5 for "0,5", and a word's rank.
	Numbers map[string]float64 `json:"numbers,omitempty"`
	// Depends names the parameter that decides whether this one is set.
	Depends string `json:"depends_on,omitempty"`
	// Influence is its share of what all parameters do to the objective.
	Influence float64       `json:"influence"`
	Effect    []LevelEffect `json:"effect"`
	// Uses covers all its levels, in order.
	Uses []LevelUse `json:"-"`
}

// LevelEffect is the typical prediction for the logged designs with one parameter set to a value.
type LevelEffect struct {
	Value     string  `json:"value"`
	Predicted float64 `json:"predicted"`
	Feasible  float64 `json:"feasible"`
	// Position is from 0 to 1, on the parameter's scale.
	Position float64 `json:"-"`
}

// LevelUse counts the rows and the proposals with a value.
type LevelUse struct {
	Value            string
	Position         float64
	Logged, Proposed int
}

// LoggedDesign is a row of the log.
type LoggedDesign struct {
	Design  map[string]string `json:"design"`
	Value   float64           `json:"value"`
	Context string            `json:"context,omitempty"`
}

// Ranged is a prediction and its range.
type Ranged struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// ProposedDesign is a design to try.
type ProposedDesign struct {
	Design    map[string]string `json:"design"`
	Predicted Ranged            `json:"predicted"`
	Feasible  float64           `json:"feasible"`
	// Contexts has the objective for each of several targets, and Results the limited results.
	Contexts map[string]Ranged `json:"contexts,omitempty"`
	Results  map[string]Ranged `json:"results,omitempty"`
	// Breaks are the rules that it goes against.
	Breaks []string `json:"breaks,omitempty"`
}

// DesignFit says how well the model predicts designs that it was not trained on.
type DesignFit struct {
	Designs int     `json:"designs"`
	Rank    float64 `json:"rank_correlation"`
	P       float64 `json:"p"`
	// Informed says that it ranks them better than chance.
	Informed bool `json:"better_than_chance"`
	// Error is the median error: a share if Relative, and else in the objective's units.
	Error    float64 `json:"error"`
	Relative bool    `json:"error_is_relative"`
	// Covered is the share of the results within their ranges.
	Covered float64 `json:"covered"`
	// Separation is the area under the ROC curve of feasibility, and 0 if no design failed.
	Separation float64 `json:"separation"`

	Actual, Predicted []float64 `json:"-"`
}

// PrimeChoice is the weights and the checkpoint that PRIME chose, with their Kendall's τ.
type PrimeChoice struct {
	Alpha float64 `json:"alpha"`
	Beta  float64 `json:"beta"`
	Step  int     `json:"step"`
	Tau   float64 `json:"tau"`
}

// WriteJSON writes the evidence as one JSON object.
func (r *Design) WriteJSON(w io.Writer) error { return writeJSON(w, r) }
