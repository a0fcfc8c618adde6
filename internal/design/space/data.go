package space

import "slices"

// Data is a log. Points, Objective, Feasible, Known and Context have an entry
// for each row, and a design may stand in many rows, with different results.
type Data struct {
	Space  Space
	Points []Point

	// Name is the objective's column.
	Name string
	// Objective is in the log's own units and sign. It is finite where a row is feasible, and NaN elsewhere.
	Objective []float64
	Maximize  bool

	// Feasible says that the design worked. It implies Known.
	Feasible []bool
	// Known is false for a pruned or unfinished row, which says nothing about
	// its design, not even that it failed. It is still never proposed again.
	Known []bool

	// Context indexes Contexts for each row. Both are nil in a log without contexts.
	Context  []int
	Contexts []Context
	// Features names the entries of every context's features. It may be empty.
	Features []string

	// Results are the other logged outputs, such as area.
	Results []Result
}

// Context is an application or device that designs were measured on. One that
// the user describes by its features has no rows.
type Context struct {
	Name     string
	Features []float64 // finite, in the log's own units
}

// Result is a logged output besides the objective.
type Result struct {
	Name   string
	Values []float64 // for each row; NaN where the log has none
}

// Len is the number of rows.
func (d Data) Len() int { return len(d.Points) }

// ContextOf is a row's context, and 0 in a log without any.
func (d Data) ContextOf(row int) int {
	if d.Context == nil {
		return 0
	}
	return d.Context[row]
}

// Better reports whether the objective a beats b.
func (d Data) Better(a, b float64) bool {
	if d.Maximize {
		return a > b
	}
	return a < b
}

// Result finds another logged output by name, or returns -1.
func (d Data) Result(name string) int {
	return slices.IndexFunc(d.Results, func(r Result) bool { return r.Name == name })
}

// Where lists the rows that pass a test.
func (d Data) Where(keep func(row int) bool) []int {
	var rows []int
	for row := range d.Points {
		if keep(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Select is the log of the given rows, in the same space and with the same contexts.
func (d Data) Select(rows []int) Data {
	d.Points, d.Objective = pick(d.Points, rows), pick(d.Objective, rows)
	d.Feasible, d.Known, d.Context = pick(d.Feasible, rows), pick(d.Known, rows), pick(d.Context, rows)
	d.Results = slices.Clone(d.Results)
	for i, r := range d.Results {
		d.Results[i].Values = pick(r.Values, rows)
	}
	return d
}

func pick[T any](all []T, rows []int) []T {
	if all == nil {
		return nil
	}
	some := make([]T, len(rows))
	for i, row := range rows {
		some[i] = all[row]
	}
	return some
}
