package accel

import (
	"bufio"
	"hash/fnv"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// Row is a line of a log.
type Row struct {
	Workload *Workload
	Design   Design
	Result
}

// MaxSample bounds a sample, whose designs are all remembered so that none repeats.
const MaxSample = 1_000_000

// Sample evaluates count different designs, drawn uniformly. They depend on the seed and
// on the workload's name, and a larger sample begins with the smaller.
func (w *Workload) Sample(count int, seed uint64, maxArea float64) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		name := fnv.New64a()
		_, _ = io.WriteString(name, w.Name) // a hash never fails
		rng, seen := rand.New(rand.NewPCG(seed, name.Sum64())), map[Design]bool{}
		for len(seen) < count {
			if d := Random(rng); !seen[d] {
				if seen[d] = true; !yield(Row{w, d, w.Evaluate(d, maxArea)}) {
					return
				}
			}
		}
	}
}

func contextHeader() string { return "application," + strings.Join(FeatureNames[:], ",") }

func (w *Workload) contextCells() string {
	cells := sheet.Guard(w.Name)
	for _, v := range w.Features() {
		cells += "," + strconv.FormatFloat(v, 'f', -1, 64)
	}
	return cells
}

// WriteFeatures writes a CSV table with a log's first columns, and a row for each workload.
func WriteFeatures(to io.Writer, workloads []*Workload) error {
	text := contextHeader() + "\n"
	for _, w := range workloads {
		text += w.contextCells() + "\n"
	}
	_, err := io.WriteString(to, text)
	return err
}

// WriteLog writes rows as CSV.
func WriteLog(to io.Writer, rows iter.Seq[Row]) error {
	out, contexts := bufio.NewWriter(to), map[*Workload]string{}
	line := []byte(contextHeader())
	for _, p := range Parameters {
		line = append(line, ","+p.Name...)
	}
	if _, err := out.Write(append(line, ",feasible,failure,area_mm2,latency_ms\n"...)); err != nil {
		return err
	}
	for r := range rows {
		if contexts[r.Workload] == "" {
			contexts[r.Workload] = r.Workload.contextCells()
		}
		line = append(line[:0], contexts[r.Workload]...)
		for _, v := range r.Design {
			line = strconv.AppendInt(append(line, ','), v, 10)
		}
		line = strconv.AppendBool(append(line, ','), r.Feasible())
		line = append(append(line, ','), r.Failure...)
		line = append(strconv.AppendFloat(append(line, ','), r.Area, 'f', 4, 64), ',')
		if r.Feasible() {
			line = strconv.AppendFloat(line, r.Milliseconds(), 'f', 6, 64) // to the cycle
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

// maxValue is far beyond any chip, and keeps every product of parameters finite.
const maxValue = 1 << 40

// ReadDesigns reads the parameters' columns of a table, and the line on which each
// design stands. Its errors are input errors.
func ReadDesigns(path string) (designs []Design, lines []int, err error) {
	table, err := sheet.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer table.Close()
	others := slices.DeleteFunc(slices.Clone(table.Columns), func(name string) bool {
		return slices.ContainsFunc(Parameters[:], func(p Parameter) bool { return p.Name == name })
	})
	var columns [parameterCount]int
	for i, p := range Parameters {
		if columns[i] = slices.Index(table.Columns, p.Name); columns[i] < 0 {
			return nil, nil, fault.Inputf("%s: there is no column %q; %sa design needs the ten parameters that `burnish design sample` writes", path, p.Name, fault.Suggestion(p.Name, others))
		}
	}
	for table.Next() {
		var d Design
		for i, column := range columns {
			v, ok := table.Number(table.Cell(column))
			if !ok || v < 1 || v > maxValue || v != math.Trunc(v) {
				return nil, nil, table.Fault(table.Row(), column, "%.40q is not a whole number from 1 to 2^40; the design space has %v", table.Cell(column), Parameters[i].Values)
			}
			d[i] = int64(v)
		}
		designs, lines = append(designs, d), append(lines, table.Row())
	}
	if table.Err() == nil && len(designs) == 0 {
		return nil, nil, fault.Inputf("%s: there is no design below the header; add a row for each", path)
	}
	return designs, lines, table.Err()
}
