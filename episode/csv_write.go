package episode

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// maxColumns is the longest vector that gets a column for each element.
const maxColumns = 1024

// WriteCSV writes a table that ImportCSV reads back exactly, and whose text no
// spreadsheet will run. An episode of T steps has T+1 rows, the last without an action.
func (d *Dataset) WriteCSV(w io.Writer) error {
	if err := d.check(); err != nil {
		return fault.Inputf("%w", err)
	}
	if len(d.Episodes) == 0 {
		return fault.Inputf("the dataset is empty; collect or import some episodes")
	}
	t := table{Dataset: d, out: bufio.NewWriterSize(w, 1<<16)}
	for i, e := range d.Episodes {
		err := d.admit(e)
		if err == nil {
			_, err = t.extras.include(e)
		}
		if err != nil {
			return fault.Inputf("episode %d: %w", i, err)
		}
		t.tasks, t.seeds, t.metadata = t.tasks || e.Task != "", t.seeds || e.Seeded, t.metadata || len(e.Metadata) > 0
	}
	t.infos = slices.Sorted(maps.Keys(t.extras.isText))
	t.names = true
	_ = t.row(0, 0) // the next row repeats an error
	t.names = false
	for i, e := range d.Episodes {
		for step := range e.Len() + 1 {
			if err := t.row(i, step); err != nil {
				return err
			}
		}
	}
	return t.out.Flush()
}

type table struct {
	*Dataset
	out                    *bufio.Writer
	extras                 extras
	infos                  []string
	tasks, seeds, metadata bool
	names                  bool // write the cells' names in their place
	cells                  []string
}

// put adds a cell, which is empty unless present.
func (t *table) put(name string, present bool, cell string) {
	switch {
	case t.names:
		cell = sheet.Guard(name)
	case !present:
		cell = ""
	}
	t.cells = append(t.cells, cell)
}

func (t *table) vector(name string, present bool, items []string) {
	if len(items) > maxColumns {
		t.put(name, present, listCell(items))
		return
	}
	for i, item := range items {
		if t.names {
			t.put(fmt.Sprintf("%s_%d", name, i), true, "")
		} else {
			t.put("", present, item)
		}
	}
}

func listCell(items []string) string { return "[" + strings.Join(items, " ") + "]" }

func mapped[T any](values []T, format func(T) string) []string {
	items := make([]string, len(values))
	for i, v := range values {
		items[i] = format(v)
	}
	return items
}

func bitText(set bool) string {
	if set {
		return "1"
	}
	return "0"
}

func floatText(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

// singleText is the shortest text that gives v back when it is read as a float64 first.
func singleText(v float32) string {
	text := strconv.FormatFloat(float64(v), 'g', -1, 32)
	if back, _ := strconv.ParseFloat(text, 64); float32(back) != v {
		return floatText(float64(v))
	}
	return text
}

func (t *table) row(i, step int) error {
	e := t.Episodes[i]
	t.cells = t.cells[:0]
	t.put("episode", true, strconv.Itoa(i))
	t.put("step", true, strconv.Itoa(step))
	if t.tasks {
		t.put("task", true, sheet.Guard(e.Task))
	}
	if t.seeds {
		t.put("seed", e.Seeded, strconv.FormatUint(e.Seed, 10))
	}
	t.observation(e.Observation(step))
	t.move(e, min(step, e.Len()-1), step < e.Len())
	mask := e.Mask(step)
	if t.extras.masks {
		t.put(maskName, mask.Legal != nil, listCell(mapped(mask.Legal, bitText)))
	}
	if t.extras.locations {
		t.put(locationsName, mask.Locations != nil, listCell(mapped(mask.Locations, strconv.Itoa)))
	}
	for _, name := range t.infos {
		if v, ok := e.Metric(name, step); t.extras.isText[name] {
			t.put(textPrefix+name, true, sheet.Guard(e.Annotation(name, step)))
		} else {
			t.put(metricPrefix+name, ok, strings.TrimPrefix(floatText(v), "+"))
		}
	}
	if t.metadata {
		t.once(roleMetadata, step == 0 && len(e.Metadata) > 0, e.Metadata)
	}
	t.once(roleHeader, i == 0 && step == 0, additions{formatVersion, t.Header})
	_, err := t.out.WriteString(strings.Join(t.cells, ",") + "\n")
	return err
}

func (t *table) once(r role, present bool, value any) {
	if present || t.names {
		t.put(r.String(), true, sheet.Guard(jsonText(value)))
	} else {
		t.put("", false, "")
	}
}

func (t *table) observation(o env.Observation) {
	switch space := &t.Observation; {
	case space.Kind == env.KindDict:
		t.put("observation", true, sheet.Guard(jsonText(o)))
	case inOneCell(space):
		t.put("observation", true, sheet.Guard(observationText(space, o)))
	case space.Kind == env.KindScalar:
		t.put("observation", true, floatText(o.Scalar))
	case space.Kind == env.KindFloats:
		t.vector("obs", true, mapped(o.Floats, singleText))
	case space.Kind != "":
		t.vector("obs", true, mapped(converted(slices.Clip(o.Ints), o.Bytes), func(n int64) string { return strconv.FormatInt(n, 10) }))
	}
}

// move adds an action and what came of it.
func (t *table) move(e *Episode, step int, present bool) {
	a, space := e.Action(step), &t.Action
	if space.Kind == env.KindFloats {
		t.vector("action", present, mapped(a.Floats, singleText))
	} else {
		t.put("action", present, strconv.Itoa(a.Index))
		if len(space.Labels) > 0 {
			t.put("action_name", present, sheet.Guard(space.Labels[a.Index]))
		}
	}
	if space.Locations > 0 {
		t.put("action_location", present, strconv.Itoa(a.Location))
	}
	reward, known := e.Reward(step)
	last := step == e.Len()-1
	t.put("reward", present && known, floatText(reward))
	t.put("terminated", present, bitText(last && e.terminated))
	t.put("truncated", present, bitText(last && (e.truncated || !e.terminated)))
	if t.extras.flags&noEffect != 0 {
		t.put(noEffectName, present, bitText(e.has(step+1, noEffect)))
	}
	if t.extras.flags&illegal != 0 {
		t.put(illegalName, present, bitText(e.has(step+1, illegal)))
	}
	if t.extras.failures {
		t.put(failureName, present, sheet.Guard(sparse(e.failures, step+1)))
	}
}
