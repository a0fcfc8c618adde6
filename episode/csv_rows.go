package episode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/gymspace"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// log is a CSV file on its way to a dataset. Its rows are read first, in the file's order.
type log struct {
	table    *sheet.Reader
	path     string
	options  CSVOptions
	columns  *columns
	exported bool // by WriteCSV
	data     *Dataset
	notes    []string

	rows      []logRow
	groups    []*group
	groupOf   map[string]*group
	texts     []string // each task and action name once, after ""
	textIndex map[string]int32
	metadata  map[int]map[string]string // by row
	failures  []string                  // by row
	infos     []logInfo

	timeoutsInInfo bool // some row's info dict told of a time-out

	inferred     bool             // the observation space is the first row's guess
	states       map[string]int64 // if observations are names, the number of each in the order of the file
	fractional   bool             // some observation was not written as a whole number
	observations column           // all that the rows refer to
	observed     int32
	actions      vectors[float64]
	masks        vectors[bool]
	locations    vectors[int]
	choose       func(*logRow) (env.Action, error)

	items   []string // of the cells in hand
	origins []int    // the column of each item
	scratch env.Observation
}

// logRow refers to its vectors by their number plus one, so that 0 is none.
type logRow struct {
	step, reward              float64 // the reward is NaN if unknown
	seed                      uint64
	line                      int32
	observation, next         int32
	action, name, location    int32
	mask, nextMask, locations int32
	task                      int32
	flags                     flags
	terminated, truncated     bool
	done, seeded              bool
}

func (r *logRow) acts() bool { return r.action > 0 || r.name > 0 }

func (r *logRow) ends() bool { return r.terminated || r.truncated || r.done }

// group is the rows that have the same episode and stream.
type group struct {
	id   string
	rows []int32
}

// vectors are rows of one width.
type vectors[T any] struct {
	values []T
	width  int
}

func (v *vectors[T]) at(ref int32) []T {
	if ref == 0 {
		return nil
	}
	return row(v.values, v.width, int(ref-1))
}

// logInfo is a column without a role.
type logInfo struct {
	info
	column int
	isText bool
}

// The starts of the names of the columns in which WriteCSV puts infos.
const (
	metricPrefix = "info."
	textPrefix   = "text."
)

func isInfo(name string) bool {
	return strings.HasPrefix(name, metricPrefix) || strings.HasPrefix(name, textPrefix)
}

func (l *log) chooseInfos() {
	used := map[string]bool{}
	for i, name := range l.columns.names {
		if l.columns.taken[i] {
			continue
		}
		in := logInfo{info: info{name: name}, column: i, isText: strings.HasPrefix(name, textPrefix)}
		if _, short, _ := strings.Cut(name, "."); isInfo(name) && !used[short] && (l.exported || !slices.Contains(l.columns.names, short)) {
			in.name = short
		}
		used[in.name] = true
		l.infos = append(l.infos, in)
	}
}

// cell returns the text of a role with one column, or "" if the log has none.
func (l *log) cell(r role) string {
	if of := l.columns.of[r]; len(of) > 0 {
		return l.table.Cell(of[0])
	}
	return ""
}

func (l *log) text(r role) string { return sheet.Unguard(l.cell(r)) }

// fault is about the current row.
func (l *log) fault(r role, format string, args ...any) error {
	return l.faultAt(&logRow{line: int32(l.table.Row())}, r, format, args...)
}

func (l *log) faultAt(row *logRow, r role, format string, args ...any) error {
	column := -1
	if of := l.columns.of[r]; len(of) > 0 {
		column = of[0]
	}
	return l.table.Fault(int(row.line), column, format, args...)
}

func (l *log) intern(text string) int32 {
	if l.texts == nil {
		l.texts, l.textIndex = []string{""}, map[string]int32{"": 0}
	}
	i, ok := l.textIndex[text]
	if !ok {
		i, text = int32(len(l.texts)), strings.Clone(text)
		l.texts, l.textIndex[text] = append(l.texts, text), i
	}
	return i
}

func (l *log) readRow() error {
	row := logRow{line: int32(l.table.Row()), task: l.intern(l.text(roleTask))}
	seed, err := strconv.ParseUint(strings.TrimSuffix(l.cell(roleSeed), ".0"), 10, 64)
	row.seed, row.seeded = seed, err == nil
	err = cmp.Or(
		l.readPlace(&row),
		l.readObservation(roleObservation, &row.observation),
		l.readAction(&row),
		l.readOutcome(&row),
		l.readObservation(roleNextObservation, &row.next),
		readVector(l, roleMask, &l.masks, &row.mask, parseBool),
		readVector(l, roleNextMask, &l.masks, &row.nextMask, parseBool),
		readVector(l, roleLocations, &l.locations, &row.locations, l.count),
		l.readInfos(&row))
	l.rows = append(l.rows, row)
	return err
}

// readPlace finds the row's episode, and its order there.
func (l *log) readPlace(row *logRow) error {
	id := ""
	for _, r := range []role{roleStream, roleEpisode} {
		for _, column := range l.columns.of[r] {
			text := l.table.Cell(column)
			if text == "" {
				return l.table.Fault(l.table.Row(), column, "it is empty; give every row its %v", r)
			}
			if id != "" {
				id += "/"
			}
			id += strings.TrimSuffix(text, ".0")
		}
	}
	g := l.groupOf[id]
	if g == nil {
		if l.groupOf == nil {
			l.groupOf = map[string]*group{}
		}
		g = &group{id: strings.Clone(id)}
		l.groups, l.groupOf[g.id] = append(l.groups, g), g
	}
	g.rows = append(g.rows, int32(len(l.rows)))
	r := l.order()
	if len(l.columns.of[r]) == 0 {
		return nil
	}
	var err error
	if row.step, err = l.finite(l.cell(r)); err == nil {
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, l.cell(r)); err == nil && r == roleTime {
			row.step = float64(t.UnixMicro())
			return nil
		}
	}
	return l.fault(r, "%w, or keep the file's order with --column %v=", err, r)
}

// order returns the role that orders an episode's rows, if any column has it.
func (l *log) order() role {
	if len(l.columns.of[roleStep]) > 0 {
		return roleStep
	}
	return roleTime
}

func (l *log) number(text string) (float64, bool) {
	if v, ok := l.table.Number(text); ok || len(text) < 4 { // "y" and "N" may be anything
		return v, ok
	}
	truth, ok := sheet.Bool(text)
	if truth {
		return 1, ok
	}
	return 0, ok
}

func (l *log) finite(text string) (float64, error) {
	switch v, ok := l.number(text); {
	case sheet.Missing(text):
		return 0, fmt.Errorf("%w; fill it in", errNull)
	case !ok:
		return 0, fmt.Errorf("%.40q is not a number; mend it", text)
	case !finite(v):
		return 0, notFinite(v)
	default:
		return v, nil
	}
}

func (l *log) single(text string) (float64, error) {
	v, err := l.finite(text)
	if err == nil && !finite(float64(float32(v))) {
		err = fmt.Errorf("%v is too large for 32 bits; scale the column", v)
	}
	return v, err
}

func (l *log) whole(text string, low, high int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		v, err := l.finite(text)
		if err != nil {
			return 0, err
		}
		if n = int64(v); v != math.Trunc(v) || math.Abs(v) >= math.MaxInt64 {
			return 0, fmt.Errorf("%.40s is not a whole number; mend it", text)
		}
	}
	if n < low || n > high {
		return 0, fmt.Errorf("%d is not from %d to %d; mend it", n, low, high)
	}
	return n, nil
}

func (l *log) count(text string) (int, error) {
	n, err := l.whole(text, 0, gymspace.MaxElements-1)
	return int(n), err
}

func parseBool(text string) (bool, error) {
	v, ok := sheet.Bool(text)
	if !ok {
		return false, fmt.Errorf("%.40q is neither true nor false; write 1 or 0", text)
	}
	return v, nil
}

func (l *log) readOutcome(row *logRow) (err error) {
	row.reward = math.NaN()
	// NumPy can only write the last row's lack of a reward as NaN.
	if text := l.cell(roleReward); !sheet.Missing(text) && (row.acts() || !isNaN(text)) {
		if row.reward, err = l.finite(l.unwrapped(text)); err != nil {
			return l.fault(roleReward, "%w, or empty the cell if the reward is unknown", err)
		}
	}
	var set [roleCount]bool
	for r := roleTerminated; r <= roleIllegal; r++ {
		if text := l.cell(r); !sheet.Missing(text) && (row.acts() || !isNaN(text)) {
			if set[r], err = parseBool(l.unwrapped(text)); err != nil {
				return l.fault(r, "%w", err)
			}
		}
	}
	row.terminated, row.truncated, row.done = set[roleTerminated], set[roleTruncated], set[roleDone]
	if set[roleNoEffect] {
		row.flags |= noEffect
	}
	if set[roleIllegal] {
		row.flags |= illegal
	}
	if text := l.text(roleFailure); text != "" {
		l.failures = append(padded(l.failures, len(l.rows), ""), strings.Clone(text))
	}
	return nil
}

// unwrapped returns the element of a list of one, as a vector environment logs a value.
func (l *log) unwrapped(text string) string {
	if items, _ := l.table.Items(l.items[:0], text); len(items) == 1 {
		return items[0]
	}
	return text
}

func isNaN(text string) bool { return strings.EqualFold(text, "nan") }

// tellsOfTimeOut reads a printed info dict, the only place where Gym and Stable-Baselines3 mark a time-out.
func tellsOfTimeOut(dict string) bool {
	_, rest, found := strings.Cut(dict, "TimeLimit.truncated")
	if end := strings.IndexAny(rest, ",}"); found && end >= 0 {
		timeout, _ := sheet.Bool(strings.TrimLeft(rest[:end], `'": `))
		return timeout
	}
	return false
}

func (l *log) readInfos(row *logRow) error {
	if text := l.text(roleMetadata); text != "" {
		var metadata map[string]string
		if err := json.Unmarshal([]byte(text), &metadata); err != nil {
			return l.fault(roleMetadata, "it is not a JSON object of strings; mend or empty it")
		}
		if l.metadata == nil {
			l.metadata = map[int]map[string]string{}
		}
		l.metadata[len(l.rows)] = metadata
	}
	for i := range l.infos {
		in := &l.infos[i]
		text := l.table.Cell(in.column)
		if text == "" || !in.isText && sheet.Missing(text) {
			continue
		}
		if v, ok := l.number(text); ok && !in.isText {
			in.numbers = append(padded(in.numbers, len(l.rows), math.NaN()), v)
			continue
		}
		if !l.exported && !l.has(roleTruncated) && tellsOfTimeOut(text) {
			row.truncated, l.timeoutsInInfo = true, true
		}
		for t, v := range in.numbers { // the column only began with numbers
			if !math.IsNaN(v) {
				in.texts = append(padded(in.texts, t, ""), strconv.FormatFloat(v, 'f', -1, 64))
			}
		}
		in.isText, in.numbers = true, nil
		in.texts = append(padded(in.texts, len(l.rows), ""), strings.Clone(sheet.Unguard(text)))
	}
	return nil
}
