package sheet

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Table is a whole file in memory. Unlike a Reader it lets names repeat and rows
// end early, and it settles the decimal mark by all the rows, column by column.
type Table struct {
	Columns []string
	Rows    [][]string // none is longer than Columns
	Lines   []int      // the line on which each row starts
	// Unnamed numbers, from 1, the columns that were left out although they hold
	// something. Those before the first name are not among them: they are indexes.
	Unnamed []int
	// Separator is what parts the cells in the file.
	Separator byte

	styles []columnStyle
}

type columnStyle struct {
	numberStyle
	comma bool // the decimal mark is a comma
	doubt int  // the first row with a number that can be read in two ways, or -1
}

// Load reads a table. The decimal mark is '.' or ',', or 0 to go by the numbers.
func Load(name string, file io.Reader, decimal byte) (*Table, error) {
	r := &Reader{path: name, file: io.NopCloser(file), lenient: true}
	if err := r.start(nil); err != nil {
		return nil, fault.Inputf("%s: %w", name, err)
	}
	t := &Table{Columns: r.Columns, Separator: r.scanner.separator}
	for r.Next() {
		for i, cell := range r.scanner.cells {
			if i > r.kept[0] && cell != "" && !slices.Contains(r.kept, i) && !slices.Contains(t.Unnamed, i+1) {
				t.Unnamed = append(t.Unnamed, i+1)
			}
		}
		if !blank(r.cells) {
			t.Rows, t.Lines = append(t.Rows, slices.Clone(r.cells)), append(t.Lines, r.Row())
		}
	}
	t.settle(r.scanner.separator, decimal)
	return t, r.Err()
}

// marks is what some numbers reveal of their decimal mark.
type marks struct {
	point, comma bool
	// The first rows with 1,234 and 1.234, or -1.
	commaRow, pointRow int
	// hundreds and thousands say that whole numbers of three, or more, digits have no mark.
	hundreds, thousands bool
}

func (m *marks) see(row int, cell string) {
	number, _ := split(cell)
	last := strings.LastIndexAny(number, ".,")
	if last < 0 {
		if digits := strings.TrimLeft(number, "+-"); strings.Trim(digits, "0123456789") == "" {
			m.hundreds, m.thousands = m.hundreds || len(digits) == 3, m.thousands || len(digits) > 3
		}
		return
	}
	mark := number[last]
	switch groups := grouped(number, mark); {
	case groups && strings.IndexByte(number, mark) < last:
		m.point, m.comma = m.point || mark == ',', m.comma || mark == '.'
	case groups && mark == ',' && m.commaRow < 0:
		m.commaRow = row
	case groups && mark == '.' && m.pointRow < 0:
		m.pointRow = row
	case !groups && (numberStyle{}).is(number):
		m.point, m.comma = m.point || mark == '.', m.comma || mark == ','
	}
}

// reaches reports whether a column runs from 512 on to 1,024, whose mark then groups thousands.
func (m marks) reaches(row int) bool { return row >= 0 && m.hundreds && !m.thousands }

func (t *Table) settle(separator, decimal byte) {
	seen := make([]marks, len(t.Columns))
	var all marks
	for column := range seen {
		m := marks{commaRow: -1, pointRow: -1}
		for row, cells := range t.Rows {
			if column < len(cells) {
				m.see(row, cells[column])
			}
		}
		if !m.point && !m.comma {
			m.point, m.comma = m.reaches(m.commaRow), m.reaches(m.pointRow) && separator == ';'
		}
		seen[column], all.point, all.comma = m, all.point || m.point, all.comma || m.comma
	}
	for _, m := range seen {
		point, comma := m.point, m.comma
		if decimal != 0 {
			point, comma = decimal == '.', decimal == ','
		} else if !point && !comma {
			point, comma = all.point, all.comma
		}
		// Between commas, 1.234 is a fraction even if other cells hold pairs such as "3,4".
		pointGroups := comma && !point && (separator != ',' || m.comma || decimal != 0)
		style := columnStyle{numberStyle{commaGroups: point || !comma, pointGroups: pointGroups, points: all.point && decimal != ','}, comma && !point, -1}
		if point == comma {
			style.doubt = m.commaRow
		}
		t.styles = append(t.styles, style)
	}
}

// Ambiguous returns the first row in which a column has a number such as 1,234 that
// nothing in the file settles, or -1.
func (t *Table) Ambiguous(column int) int { return t.styles[column].doubt }

// DecimalComma reports whether a column's fractions are written as 1,5.
func (t *Table) DecimalComma(column int) bool { return t.styles[column].comma }

// Pair reports whether a cell such as 3,4 stands in a file whose numbers have decimal points.
func (t *Table) Pair(column int, text string) bool { return t.styles[column].pair(text) }

// Quantity reads a number in a column's style, and the unit beside it, as in "1,5 ms".
func (t *Table) Quantity(column int, text string) (v float64, unit string, ok bool) {
	return t.styles[column].quantity(text)
}

// Quantity reads a number with a decimal point, and the unit beside it.
func Quantity(text string) (v float64, unit string, ok bool) {
	return numberStyle{commaGroups: true}.quantity(text)
}

func (s numberStyle) quantity(text string) (v float64, unit string, ok bool) {
	if v, ok = s.parse(text); ok {
		return v, "", true
	}
	number, unit := split(text)
	v, ok = s.parse(number)
	return v, unit, ok
}

var (
	withUnit = regexp.MustCompile(`^([$€£¥]?) ?([-+−]?[.,]?\d(?:[\d.,]|[ '’\x{a0}\x{202f}]\d{3})*(?:[eE][-+]?\d+)?)[ \x{a0}\x{202f}]?([%$€£¥×]|-?[\pL°][\pL/]{0,7}(?:[²³]|m\^?[23])?)?$`)
	spacing  = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
)

// split parts a number from its unit, and takes spaces and apostrophes from between its thousands.
func split(text string) (number, unit string) {
	if strings.Trim(text, "0123456789.,") == "" {
		return text, ""
	}
	if m := withUnit.FindStringSubmatch(text); m != nil {
		return spacing.Replace(m[2]), m[1] + m[3]
	}
	if narrow := width.Fold.String(text); narrow != text {
		return split(narrow)
	}
	if digits, ledger := strings.CutSuffix(text, "-"); ledger && digits != "" {
		return "-" + digits, ""
	}
	return text, ""
}
