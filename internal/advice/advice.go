// Package advice is `burnish design`: it reads a log, has designs proposed, and
// writes them with their evidence. It infers nothing and fits nothing itself.
package advice

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/design"
	"github.com/burnish-rl/burnish/internal/design/logbook"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/report"
)

// Request is one run of the command.
type Request struct {
	Logs []string
	Read logbook.Options
	// Propose gets its targets, limits and candidates from the log.
	Propose design.Options
	// Output and Report are the files to write, if not empty.
	Output, Report string
}

// Advice is the evidence of a run, and its proposals as a table.
type Advice struct {
	*report.Design
	dialect logbook.Dialect
	// predictions is the first column of the table that holds one.
	predictions int
}

// Run returns the evidence even if a file could not be written, so that the work is not lost.
func (q Request) Run(ctx context.Context) (*Advice, error) {
	start := time.Now()
	if err := q.checkOutputs(); err != nil {
		return nil, err
	}
	log, err := logbook.Read(q.Logs, q.Read)
	if err != nil {
		return nil, err
	}
	q.Propose.Targets, q.Propose.Limits, q.Propose.Candidates = log.Targets, log.Limits, log.Candidates
	result, err := design.Propose(ctx, log.Data, q.Propose)
	if errors.Is(err, fault.ErrInput) {
		return nil, fault.Inputf("%s: %w", strings.Join(q.Logs, ", "), err)
	} else if err != nil {
		return nil, err
	}
	r := &Advice{Design: q.evidence(log, result), dialect: log.Dialect}
	r.Table, r.predictions = table(log, result)
	r.Seconds = time.Since(start).Seconds()
	if q.Output != "" {
		if err := atomicfile.Write(q.Output, func(w io.Writer) error { return r.WriteTable(w, q.Output) }); err != nil {
			return r, err
		}
		r.Output = q.Output
	}
	if q.Report != "" {
		err = atomicfile.Write(q.Report, r.WriteHTML)
	}
	return r, err
}

// checkOutputs runs before the work, which a path that cannot be written would waste.
func (q Request) checkOutputs() error {
	inputs := slices.DeleteFunc(append(slices.Clone(q.Logs), q.Read.Candidates, q.Read.Features), func(path string) bool { return path == "" })
	for _, path := range []string{q.Output, q.Report} {
		if path == "" {
			continue
		}
		if err := atomicfile.Check(path, inputs...); err != nil {
			return err
		}
	}
	if ext := strings.ToLower(filepath.Ext(q.Output)); slices.Contains([]string{".xlsx", ".xls", ".ods", ".gz", ".json", ".parquet"}, ext) {
		return fault.Inputf("%s: the proposals are plain CSV, and no %s file; name one that ends in .csv or .tsv", q.Output, ext)
	}
	output, _ := filepath.Abs(q.Output)
	if page, _ := filepath.Abs(q.Report); q.Output != "" && output == page {
		return fault.Inputf("%s: is named by both -o and --report; give each its own file", q.Output)
	}
	return nil
}
