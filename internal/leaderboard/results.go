// Package leaderboard makes and checks CompilerGym's results files in the LLVM
// environments: random search, a policy's evaluation over a corpus, replay and
// validation. It knows no flag and no terminal.
package leaderboard

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// The columns of a results file. The format is CompilerGym's, and so has no version.
const (
	benchmarkColumn   = "benchmark"
	rewardColumn      = "reward"
	walltimeColumn    = "walltime"
	commandLineColumn = "commandline"
)

func columns() []string {
	return []string{benchmarkColumn, rewardColumn, walltimeColumn, commandLineColumn}
}

// Stdin is the path that stands for standard input.
const Stdin = "-"

// largest keeps sums and squares of a file's numbers finite.
const largest = 1e100

// Row is one episode.
type Row struct {
	// File and Line say where it is stored, if it is.
	File string `json:"file,omitempty"`
	Line int    `json:"row,omitempty"`

	Benchmark string `json:"benchmark"`
	// Reward is the return, or nil if the row gives none.
	Reward      *float64 `json:"reward"`
	Walltime    float64  `json:"walltime"`
	CommandLine string   `json:"commandline"`
}

// CommandLine writes passes as CompilerGym does. It is LLVM 10's syntax, which names
// the actions on any version, and which a newer opt does not run.
func CommandLine(passes []string) string {
	return "opt " + strings.Join(passes, " ") + " input.bc -o output.bc"
}

// place starts a message about one of the row's cells.
func (r *Row) place(column string) string {
	if r.File == "" {
		return r.Benchmark
	}
	return fmt.Sprintf("%s: row %d, column %q", r.File, r.Line, column)
}

// ReadAll reads the rows of several files, each of which must have one.
func ReadAll(paths []string) (rows []Row, err error) {
	for i, path := range paths {
		if path == Stdin && slices.Contains(paths[:i], Stdin) {
			return nil, fault.Inputf("standard input can be read only once; give - once")
		}
		f, err := read(path)
		if err != nil {
			return nil, err
		}
		if len(f.rows) == 0 {
			return nil, fault.Inputf("%s: has a header and no results", f.name)
		}
		rows = append(rows, f.rows...)
	}
	return rows, nil
}

// file is the content of a results file.
type file struct {
	name string
	rows []Row
	// others are the columns that no Row holds.
	others []string
}

func read(path string) (f file, err error) {
	f.name = path
	in := io.NopCloser(os.Stdin)
	if path == Stdin {
		f.name = "standard input"
	} else if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		return f, fault.Inputf("%s: burnish does not fetch results; download the file, or pipe it in and give -", path)
	} else if in, err = os.Open(path); err != nil {
		return f, fault.Unreadable(path, err)
	}
	table, err := sheet.Read(f.name, in, columns()...)
	if err != nil {
		return f, err
	}
	defer table.Close()
	r := rowReader{Reader: table, at: map[string]int{}, datasets: corpus.Datasets()}
	for i, heading := range table.Columns {
		name := strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(heading))
		if _, taken := r.at[name]; taken {
			return f, table.Fault(table.Row(), i, "another column is the %s already; remove one", name)
		} else if slices.Contains(columns(), name) {
			r.at[name] = i
		} else {
			f.others = append(f.others, heading)
		}
	}
	for _, name := range columns() {
		// A reward under a misspelt name would go unchecked.
		needed := name == benchmarkColumn || name == commandLineColumn || name == rewardColumn && len(f.others) > 0
		if _, found := r.at[name]; !found && needed {
			return f, table.Fault(table.Row(), -1, "no column is named %q; %sa results file has %s", name, fault.Suggestion(name, f.others), strings.Join(columns(), ","))
		}
	}
	for table.Next() {
		row, err := r.row()
		if err != nil {
			return f, err
		}
		row.File = f.name
		f.rows = append(f.rows, row)
	}
	return f, table.Err()
}

type rowReader struct {
	*sheet.Reader
	at       map[string]int
	datasets []*corpus.Dataset
}

func (r *rowReader) row() (row Row, err error) {
	row = Row{Line: r.Row(), Benchmark: r.benchmark()}
	row.CommandLine = strings.ReplaceAll(r.text(commandLineColumn), "\u00a0", " ") // as copied from a web page
	if row.Benchmark == "" {
		return row, r.Fault(row.Line, r.at[benchmarkColumn], "is empty; name a program")
	}
	if row.Reward, err = r.number(rewardColumn); err != nil {
		return row, err
	}
	seconds, err := r.number(walltimeColumn)
	if row.Walltime = *cmp.Or(seconds, new(float64)); row.Walltime < 0 {
		return row, r.Fault(row.Line, r.at[walltimeColumn], "a time cannot be negative")
	}
	return row, err
}

func (r *rowReader) text(column string) string {
	if i, found := r.at[column]; found {
		return strings.TrimSpace(sheet.Unguard(r.Cell(i)))
	}
	return ""
}

// benchmark also takes a dataset's name in capitals, since older files have "cBench-v1".
func (r *rowReader) benchmark() string {
	name := r.text(benchmarkColumn)
	for _, d := range r.datasets {
		if n := len(d.Name) + 1; len(name) > n && strings.EqualFold(name[:n], d.Name+"/") {
			return d.Name + "/" + name[n:]
		}
	}
	return name
}

func (r *rowReader) number(column string) (*float64, error) {
	text := r.text(column)
	if sheet.Missing(text) {
		return nil, nil
	}
	v, ok := r.Number(text)
	if finite := math.Abs(v) <= largest; !ok || !finite {
		return nil, r.Fault(r.Row(), r.at[column], "%.40q is not a finite number; give one, or leave the cell empty", text)
	}
	return &v, nil
}

// readToExtend reads a file that is to be written again with more rows. One that is missing or empty has none.
func readToExtend(path string) ([]Row, error) {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil, nil
	}
	f, err := read(path)
	if err == nil && len(f.others) > 0 {
		err = fault.Inputf("%s: adding rows would lose its column %q; use a copy without it", path, f.others[0])
	}
	return f.rows, err
}

// write replaces a file, and tells the rows where they now are.
func write(path string, rows []Row) error {
	var b strings.Builder
	b.WriteString(strings.Join(columns(), ",") + "\n")
	for i := range rows {
		r, reward := &rows[i], ""
		if r.File, r.Line = path, i+2; r.Reward != nil {
			reward = strconv.FormatFloat(*r.Reward, 'g', -1, 64)
		}
		fmt.Fprintf(&b, "%s,%s,%s,%s\n", sheet.Guard(r.Benchmark), reward, strconv.FormatFloat(r.Walltime, 'f', -1, 64), sheet.Guard(r.CommandLine))
	}
	return atomicfile.WriteBytes(path, []byte(b.String()))
}

// Append adds a row to a results file, or makes the file, and returns the row's number.
func Append(path string, row Row) (line int, err error) {
	if err := atomicfile.Check(path); err != nil {
		return 0, err
	}
	unlock, err := lock(path)
	if err != nil {
		return 0, err
	}
	defer unlock()
	rows, err := readToExtend(path)
	if err != nil {
		return 0, err
	}
	rows = append(rows, row)
	err = write(path, rows)
	return rows[len(rows)-1].Line, err
}
