package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// maxRecord stops an open quote, or a file that is no table, from filling the memory.
const maxRecord = 256 << 20

// scanner splits text into records. Unlike encoding/csv it takes any line end, spaces
// around quotes, quotes inside a bare cell and a bare list, and still sees an open quote.
type scanner struct {
	in        *bufio.Reader
	separator byte
	lines     int    // read so far
	start     int    // the line on which the last record began
	first     string // that line
	buffer    []byte
	cells     []string
}

// line returns the next line with its end, which is LF, CR LF or CR.
func (s *scanner) line() (string, error) {
	s.buffer = s.buffer[:0]
	for {
		if _, err := s.in.Peek(1); errors.Is(err, io.EOF) && len(s.buffer) > 0 {
			break
		} else if errors.Is(err, io.EOF) {
			return "", err
		} else if err != nil {
			return "", fmt.Errorf("row %d: %w", s.lines+1, unreadable(err))
		}
		chunk, _ := s.in.Peek(min(s.in.Buffered(), 4096))
		end := bytes.IndexAny(chunk, "\r\n")
		if end >= 0 {
			chunk = chunk[:end+1]
		}
		s.buffer = append(s.buffer, chunk...)
		_, _ = s.in.Discard(len(chunk))
		if len(s.buffer) > maxRecord {
			return "", fmt.Errorf("row %d is longer than %d MiB", s.lines+1, maxRecord>>20)
		}
		if end >= 0 {
			s.finishLine()
			break
		}
	}
	s.lines++
	line := bytes.TrimPrefix(s.buffer, []byte("\uFEFF"))
	if !utf8.Valid(line) {
		line, _ = charmap.Windows1252.NewDecoder().Bytes(line) // it takes every byte
	}
	return string(line), nil
}

// finishLine takes the LF after a CR. Python's csv module writes CR CR LF on Windows.
func (s *scanner) finishLine() {
	if s.buffer[len(s.buffer)-1] != '\r' {
		return
	}
	next, _ := s.in.Peek(2)
	for _, rest := range []string{"\n", "\r\n"} {
		if bytes.HasPrefix(next, []byte(rest)) {
			s.buffer = append(s.buffer, rest...)
			_, _ = s.in.Discard(len(rest))
			return
		}
	}
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(c string) bool { return c != "" })
}

func (s *scanner) comment() bool { return strings.HasPrefix(s.first, "#") }

// record returns the cells of the next row that is not blank, until the next call.
func (s *scanner) record() ([]string, error) {
	for s.cells = s.cells[:0]; blank(s.cells); {
		rest, err := s.line()
		if err != nil {
			return nil, err
		}
		s.cells, s.start, s.first = s.cells[:0], s.lines, rest
		for more := true; more; {
			var cell string
			if cell, rest, err = s.cell(s.trim(rest)); err != nil {
				return nil, err
			}
			s.cells = append(s.cells, cell)
			if more = rest != ""; more {
				rest = rest[1:]
			}
		}
	}
	return s.cells, nil
}

func (s *scanner) trim(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t' && s.separator != '\t') {
		text = text[1:]
	}
	return text
}

// cell returns the first cell of text, and the rest from its separator on.
func (s *scanner) cell(text string) (cell, rest string, err error) {
	if strings.HasPrefix(text, `"`) {
		if cell, text, err = s.quoted(text[1:]); err != nil {
			return "", "", err
		}
	}
	end := listEnd(text)
	if i := strings.IndexByte(text[end:], s.separator); i >= 0 {
		text, rest = text[:end+i], text[end+i:]
	}
	// ^Z ends a file from DOS, and a crash can leave a run of zeros.
	return cell + strings.TrimSpace(strings.TrimRight(text, "\x1a\x00")), rest, nil
}

// listEnd returns the length of a bracketed list at the start of text, or 0.
func listEnd(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '[', '(':
			depth++
		case ']', ')':
			if depth--; depth == 0 {
				return i + 1
			}
		}
		if depth <= 0 {
			break
		}
	}
	return 0
}

// quoted reads up to the closing quote, on whichever line it is.
func (s *scanner) quoted(text string) (cell, rest string, err error) {
	var b strings.Builder
	for b.Len() < maxRecord {
		before, after, found := strings.Cut(text, `"`)
		b.WriteString(before)
		switch {
		case found && strings.HasPrefix(after, `"`):
			b.WriteByte('"')
			text = after[1:]
			continue
		case found:
			// A quote that ends lines later, in mid-cell, is the start of another cell.
			if next := strings.TrimRight(s.trim(after), "\r\n"); s.lines == s.start || next == "" || next[0] == s.separator || s.separator == ' ' {
				return b.String(), after, nil
			}
		default:
			if text, err = s.line(); err == nil {
				continue
			} else if !errors.Is(err, io.EOF) {
				return "", "", err
			}
		}
		break
	}
	return "", "", fmt.Errorf("row %d, column %d: its quote is never closed; close or remove it", s.start, len(s.cells)+1)
}
