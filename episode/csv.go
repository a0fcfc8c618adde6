package episode

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gymspace"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// CSVOptions says what ImportCSV cannot tell from a log. The zero value suits most.
type CSVOptions struct {
	// Header gives the environment and its spaces, if they are known. A space that
	// is zero is inferred from the log.
	Header Header
	// Columns maps a role, such as "reward", to its column. A role of several, such
	// as "observation", takes names and patterns with commas between them: "x,y,v*".
	// An empty name means that the log has no such column.
	Columns map[string]string
	// Actions is "discrete" or "continuous". If empty, whole numbers are discrete.
	Actions string
	// TimeLimit is the length at which "done" means a time-out. If zero, it is the
	// length of the longest episodes, if that is a round number.
	TimeLimit int
}

// ImportCSV reads a log with a row for each step, as docs/datasets.md describes. The
// notes are sentences for the user: how the columns were read, and what was done
// about anything that the log lacks.
func ImportCSV(ctx context.Context, path string, options CSVOptions) (d *Dataset, notes []string, err error) {
	if a := options.Actions; a != "" && a != "discrete" && a != "continuous" {
		return nil, nil, fault.Inputf(`actions are "discrete" or "continuous", not %q`, a)
	}
	if options.TimeLimit < 0 {
		return nil, nil, fault.Inputf("the time limit is %d; give a number of steps", options.TimeLimit)
	}
	table, err := sheet.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer table.Close()
	l := &log{table: table, path: path, options: options, data: &Dataset{Header: options.Header}}
	if l.columns, err = assign(table.Columns, options.Columns); err != nil {
		return nil, nil, fault.Inputf("%s: %w", path, err)
	}
	if !table.Next() {
		if table.Err() != nil {
			return nil, nil, table.Err()
		}
		return nil, nil, fault.Inputf("%s: has a header and no rows", path)
	}
	if err := l.begin(); err != nil {
		return nil, nil, err
	}
	for more := true; more; more = table.Next() {
		if err := l.readRow(); err != nil {
			return nil, nil, err
		}
		if len(l.rows)%1024 == 1 && ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
	}
	for _, stage := range []func() error{table.Err, l.inferSpaces, l.assemble} {
		if err := stage(); err != nil {
			return nil, nil, err
		}
	}
	return l.data, l.notes, nil
}

func (l *log) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// begin settles, at the first row, what is known of the spaces and which columns are infos.
func (l *log) begin() error {
	h := &l.data.Header
	if text := l.text(roleHeader); text != "" {
		file := datasetFile{Burnish: []byte(text)}
		var saved Header
		_, err := file.version()
		if err == nil {
			err = json.Unmarshal(file.Burnish, &saved)
		}
		if err == nil {
			err = saved.check()
		}
		if err != nil {
			return l.fault(roleHeader, "%w, or remove this column", err)
		}
		switch l.exported = true; {
		case h.Action.Kind == "" && h.Observation.Kind == "":
			*h = saved
		case l.has(roleMask) && len(saved.Action.Labels) > 0 && !slices.Equal(saved.Action.Labels, h.Action.Labels):
			return l.fault(roleHeader, "the masks are for other actions than the environment's; import it without --env")
		}
	} else if h.Metadata == nil {
		h.Metadata = map[string]string{"source": filepath.Base(l.path)}
	}
	if h.Action.Kind != "" {
		if err := h.check(); err != nil {
			return fault.Inputf("%w", err)
		}
	} else if h.Observation.Kind != "" {
		if err := gymspace.Check(&h.Observation); err != nil {
			return fault.Inputf("observation space: %w", err)
		}
	}
	if err := l.chooseObservations(); err != nil {
		return fault.Inputf("%s: %w", l.path, err)
	}
	// Many replay buffers call 1 - done a mask.
	if c := l.columns; len(c.of[roleMask]) == 1 && !c.given[roleMask] && !l.exported && slices.Contains([]string{"0", "1", "0.0", "1.0"}, l.cell(roleMask)) {
		c.taken[c.of[roleMask][0]], c.of[roleMask] = false, nil
	}
	l.chooseInfos()
	if !l.exported {
		l.note("Columns: %s.", l.columns)
	}
	return nil
}
