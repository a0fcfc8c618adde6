package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// dialect is how a file was saved.
type dialect struct {
	separator byte
	preamble  int // records before the header: comments, a title, Excel's "sep="
	header    []string
	commented bool // the header starts with "#", as from numpy.savetxt
	numbers   numberStyle
	rows      [][]string
}

// sniff takes the separator that gives the most rows as many cells as the header.
func sniff(sample []byte, whole bool) (dialect, error) {
	if end := bytes.LastIndexAny(sample, "\r\n"); !whole && end > 0 {
		sample = sample[:end]
	}
	separators := "\t;,|"
	first := bytes.TrimLeft(sample, "\uFEFF\"")
	named := len(first) > 4 && bytes.EqualFold(first[:4], []byte("sep="))
	if named {
		separators = string(first[4:5])
	}
	var best dialect
	var bestScore []int
	var firstErr error
	for i := range len(separators) + 1 {
		separator := (separators + " ")[i]
		if i == len(separators) && len(best.header) > 1 {
			break // spaces separate only when nothing else does
		}
		d, err := read(sample, separator, named)
		if d.header == nil {
			firstErr = err
			continue
		}
		agree := 0
		for _, row := range d.rows {
			if len(row) == len(d.header) || len(row) > len(d.header) && blank(row[len(d.header):]) {
				agree++
			}
		}
		score := []int{min(len(d.header), 2), min(agree, 1), -d.preamble, agree, len(d.header)}
		if slices.Compare(score, bestScore) > 0 && (separator != ' ' || agree > 0 && agree == len(d.rows)) {
			best, bestScore = d, score
		}
	}
	switch {
	case best.header == nil && firstErr != nil && !errors.Is(firstErr, io.EOF):
		return best, firstErr
	case best.header == nil:
		return best, errors.New("is empty")
	}
	best.numbers = styleOf(best.rows, best.separator)
	return best, nil
}

// read splits a sample with one separator, and finds its header.
func read(sample []byte, separator byte, named bool) (dialect, error) {
	s := scanner{in: bufio.NewReader(bytes.NewReader(sample)), separator: separator}
	d := dialect{separator: separator}
	var comments []bool
	cells, err := s.record()
	for ; err == nil && len(d.rows) < 200; cells, err = s.record() {
		d.rows, comments = append(d.rows, slices.Clone(cells)), append(comments, s.comment())
	}
	skipped := 0
	for skipped < len(d.rows) && (comments[skipped] || named && skipped == 0) {
		skipped++
	}
	if skipped == len(d.rows) {
		return d, err
	}
	// A title fills one cell, and so does the header of a table with one column.
	d.preamble = skipped
	if wide := slices.IndexFunc(d.rows[skipped:], func(row []string) bool { return !blank(row[1:]) }); wide > 0 && wide <= 5 {
		if !slices.ContainsFunc(d.rows[skipped+wide], numberStyle{}.is) {
			d.preamble += wide
		}
	}
	d.preamble += captions(d.rows[d.preamble:])
	d.header = d.rows[d.preamble]
	if skipped > 0 && comments[skipped-1] && slices.ContainsFunc(d.header, numberStyle{}.is) {
		comment := slices.Clone(d.rows[skipped-1])
		if comment[0] = strings.TrimLeft(comment[0], "# "); comment[0] == "" && separator == ' ' {
			comment = comment[1:]
		}
		if len(comment) == len(d.header) {
			d.preamble, d.header, d.commented = skipped-1, comment, true
		}
	}
	d.rows = d.rows[d.preamble+1:]
	return d, nil
}

// captions counts the rows above the header that label groups of columns, or hold
// a title that is not in the first column. They fill at most half as many cells.
func captions(rows [][]string) int {
	filled := func(row []string) (n int) {
		for _, cell := range row {
			if cell != "" {
				n++
			}
		}
		return n
	}
	most := 0
	for i, row := range rows[:min(len(rows)-1, 6)] {
		if i > 0 && 2*most <= filled(row) && !slices.ContainsFunc(row, numberStyle{}.is) && slices.ContainsFunc(rows[i+1], numberStyle{}.is) {
			return i
		}
		most = max(most, filled(row))
	}
	return 0
}
