package sheet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// numberStyle settles what "1,234" and "1.234" mean. Other numbers speak for themselves.
type numberStyle struct {
	commaGroups, pointGroups bool // that mark groups thousands, and is no decimal mark
	points                   bool // some numbers have a decimal point, so "3,4" may be a pair
}

// styleOf goes by the numbers in a sample that can be read in only one way.
func styleOf(rows [][]string, separator byte) numberStyle {
	point, comma := false, false
	for _, row := range rows {
		for _, cell := range row {
			i := strings.LastIndexAny(cell, ".,")
			if i >= 0 && !grouped(cell, cell[i]) && (numberStyle{}).is(cell) {
				point, comma = point || cell[i] == '.', comma || cell[i] == ','
			}
		}
	}
	return numberStyle{commaGroups: !comma && (point || separator == ','), pointGroups: comma && !point, points: point}
}

// grouped reports whether text is a whole number with a mark between its thousands.
func grouped(text string, mark byte) bool {
	groups := strings.Split(strings.TrimLeft(text, "+-"), string(mark))
	for i, group := range groups {
		if strings.Trim(group, "0123456789") != "" || i > 0 && len(group) != 3 {
			return false
		}
	}
	return len(groups) > 1 && groups[0] != "" && len(groups[0]) <= 3 && groups[0][0] != '0'
}

func (s numberStyle) is(text string) bool {
	_, ok := s.parse(text)
	return ok
}

func parseFloat(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	// Go also reads 1_000 and hexadecimal, which in a table are names.
	return v, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "_xX")
}

func (s numberStyle) parse(text string) (float64, bool) {
	if v, ok := parseFloat(text); ok && (!s.pointGroups || !grouped(text, '.')) {
		return v, true
	}
	text = strings.Map(func(r rune) rune {
		switch r {
		case '\u2212':
			return '-'
		case '\u00a0', '\u202f': // between thousands in French
			return -1
		}
		return r
	}, strings.TrimSpace(text))
	if inner, ok := s.accounting(text); ok {
		text = "-" + inner
	}
	last := strings.LastIndexAny(text, ".,")
	if last < 0 {
		return parseFloat(text)
	}
	mark, other := text[last], byte('.'+','-text[last])
	groups := mark == ',' && s.commaGroups || mark == '.' && s.pointGroups || strings.IndexByte(text, mark) < last
	if groups && grouped(text, mark) {
		return parseFloat(strings.ReplaceAll(text, string(mark), ""))
	}
	whole := text[:last]
	if grouped(whole, other) {
		whole = strings.ReplaceAll(whole, string(other), "")
	}
	return parseFloat(whole + "." + text[last+1:])
}

// accounting finds a negative number as a ledger writes it, (1.5), and not a tuple, (1,5).
func (s numberStyle) accounting(text string) (inner string, ok bool) {
	if len(text) < 3 || text[0] != '(' || text[len(text)-1] != ')' {
		return "", false
	}
	inner = text[1 : len(text)-1]
	whole, _, _ := strings.Cut(inner, ".")
	return inner, !strings.HasSuffix(inner, ",") && (!strings.Contains(inner, ",") || s.pointGroups || whole != inner && grouped(whole, ','))
}

// Number reads a number in the file's style. NaN and infinity are numbers.
func (r *Reader) Number(text string) (v float64, ok bool) { return r.numbers.parse(text) }

// Missing reports whether a cell is empty, or says so as R, SQL, Python or Excel do.
func Missing(text string) bool {
	switch strings.TrimSpace(text) {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", "null", "NULL", `\N`:
		return true
	}
	return false
}

// Bool reads 0 and 1 in any form, and the usual words in any case.
func Bool(text string) (v, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero", "np.true_":
		return true, true
	case "0", "false", "f", "no", "n", "falsch", "faux", "falso", "np.false_":
		return false, true
	}
	n, ok := numberStyle{}.parse(text)
	return n == 1, ok && (n == 0 || n == 1)
}

// Items appends the elements of a cell, which is one value or a list as JSON, Python,
// NumPy or PyTorch print it. Nested lists are flattened.
func (r *Reader) Items(items []string, text string) ([]string, error) {
	if !strings.ContainsAny(text, "[({,;| \t\n") || r.numbers.is(text) && !r.numbers.pair(text) {
		return append(items, text), nil
	}
	if strings.Contains(text, "...") {
		return items, errors.New(`the list was printed with "..." in place of some elements; log it with tolist()`)
	}
	commas, depth, start := !decimalCommas(text), 0, 0
	for i, c := range text + " " {
		if !strings.ContainsRune("[](){};|", c) && !unicode.IsSpace(c) && (c != ',' || !commas) {
			continue
		}
		// Neither the "array" of array([1], dtype=float32) nor its dtype is an element.
		if item := strings.Trim(text[start:i], `'"`); item != "" && c != '(' && !strings.Contains(item, "=") {
			items = append(items, item)
		}
		start = i + len(string(c))
		switch c {
		case '[', '(':
			depth++
		case ']', ')':
			depth--
		}
	}
	if depth != 0 {
		return items, fmt.Errorf("the brackets of %.40q do not match", text)
	}
	return items, nil
}

func (s numberStyle) pair(text string) bool {
	return s.points && strings.Contains(text, ",") && !strings.Contains(text, ".") && !grouped(text, ',')
}

// decimalCommas reports whether something else than commas parts a list's numbers.
func decimalCommas(text string) bool {
	if strings.Contains(text, ".") || strings.Contains(text, ", ") || strings.Contains(text, " ,") {
		return false
	}
	return strings.ContainsAny(strings.Trim(text, "[]() "), ";| ")
}
