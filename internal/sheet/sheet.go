// Package sheet reads tables of text as people save them, from spreadsheets, pandas,
// NumPy and print statements, and writes tables that are safe to open in a
// spreadsheet. It does not know what the columns mean.
package sheet

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

// sampleSize is how much of a file is looked at to tell its dialect.
const sampleSize = 256 << 10

// Reader reads a table row by row. Its errors match fault.ErrInput.
type Reader struct {
	// Columns are the header's names, which differ. Columns without a name, such as
	// pandas' index, are left out here and in every row.
	Columns []string

	path    string
	file    io.ReadCloser
	scanner scanner
	numbers numberStyle
	header  []string
	kept    []int // the place of each of Columns in the file
	cells   []string
	err     error
	// lenient lets names repeat and rows end early, for Load.
	lenient bool
}

// Open reads a table's header. The file may be compressed with gzip, and in UTF-8,
// UTF-16 or Windows-1252. It is read once, so it may be a pipe.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	return Read(path, file)
}

// Read is Open for a stream, which errors call by the name. If usual names the columns
// that such a table has, in their order, it may lack a header.
func Read(name string, file io.ReadCloser, usual ...string) (*Reader, error) {
	r := &Reader{path: name, file: file}
	if err := r.start(usual); err != nil {
		_ = file.Close()
		return nil, fault.Inputf("%s: %w", name, err)
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

func (r *Reader) start(usual []string) error {
	in, sample, err := text(r.file)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(sample, []byte(`{"`)) || bytes.HasPrefix(sample, []byte(`[{"`)) {
		return errors.New("is JSON; save the table as CSV")
	}
	d, err := sniff(sample, len(sample) < sampleSize)
	if err != nil {
		return err
	}
	r.scanner, r.numbers, r.header = scanner{in: in, separator: d.separator}, d.numbers, d.header
	skipped := d.preamble + 1
	if len(d.header) == len(usual) && slices.ContainsFunc(d.header, isValue) {
		skipped, r.header, d.commented = d.preamble, usual, true
	}
	for range skipped {
		header, err := r.scanner.record()
		if err != nil {
			return err
		}
		if !d.commented || r.lenient && counts(header[0]) {
			r.header = slices.Clone(header)
		}
	}
	seen := map[string]int{}
	for i, name := range r.header {
		if name = strings.TrimSpace(name); name == "" || strings.HasPrefix(name, "Unnamed: ") {
			continue
		}
		if first, ok := seen[name]; ok && !r.lenient {
			return fmt.Errorf("row %d: columns %d and %d are both named %q; give the table a header of different names", r.Row(), first+1, i+1, name)
		}
		seen[name] = i
		r.Columns, r.kept = append(r.Columns, name), append(r.kept, i)
	}
	if !slices.ContainsFunc(r.Columns, func(name string) bool { return !r.numbers.is(name) }) && !slices.Contains(r.Columns, "0") {
		return fmt.Errorf("row %d has no names; add a first row that names the columns", r.Row())
	}
	return nil
}

// counts reports whether a name's "#" means "number of", as in "#PEs", and starts no comment.
func counts(name string) bool {
	return len(name) > 1 && name[1] != ' ' && name[1] != '#' || strings.HasPrefix(name, "# of ")
}

// isValue reports whether a cell is a number or a URI, which no header has.
func isValue(cell string) bool { return numberStyle{}.is(cell) || strings.Contains(cell, "://") }

// Text undoes gzip and UTF-16, for a caller that must look at a file to know whether it is a table.
func Text(name string, file io.Reader) (*bufio.Reader, error) {
	in, _, err := text(file)
	if err != nil {
		return nil, fault.Inputf("%s: %w", name, err)
	}
	return in, nil
}

// text undoes compression and UTF-16, and returns the start of the result too.
func text(file io.Reader) (in *bufio.Reader, sample []byte, err error) {
	look := func(r io.Reader) {
		in = bufio.NewReaderSize(r, sampleSize)
		if sample, err = in.Peek(sampleSize); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if look(file); bytes.HasPrefix(sample, []byte{0x1f, 0x8b}) {
		var inflated io.Reader
		if inflated, err = gzip.NewReader(in); err == nil {
			look(inflated)
		}
	}
	for _, other := range [][2]string{
		{"PK\x03\x04", "a workbook or a zip archive"}, {"\xd0\xcf\x11\xe0", "a workbook"}, {"PAR1", "a Parquet file"},
		{"ARROW1", "an Arrow file"}, {"\x89HDF", "an HDF5 file"}, {"\x93NUMPY", "a NumPy file"},
	} {
		if bytes.HasPrefix(sample, []byte(other[0])) {
			return nil, nil, fmt.Errorf("is %s; save the table as CSV", other[1])
		}
	}
	switch start := string(sample[:min(len(sample), 2)]); {
	case err != nil || len(start) < 2:
	case start == "\xff\xfe" || start[0] != 0 && start[1] == 0:
		look(transform.NewReader(in, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()))
	case start == "\xfe\xff" || start[0] == 0 && start[1] != 0:
		look(transform.NewReader(in, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()))
	}
	if err != nil {
		return nil, nil, unreadable(err)
	}
	if bytes.IndexByte(sample[:min(len(sample), 64)], 0) >= 0 {
		return nil, nil, errors.New("is not text; save the table as CSV")
	}
	return in, sample, nil
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed file was cut short; copy it again")
	}
	return fmt.Errorf("cannot be read: %w", atomicfile.Cause(err))
}

// Next moves to the next row. It passes over blank rows, comments and the repeated
// headers of files that were joined. After it returns false, see Err.
func (r *Reader) Next() bool {
	for r.err == nil {
		cells, err := r.scanner.record()
		switch {
		case errors.Is(err, io.EOF):
			return false
		case err != nil:
			r.err = fault.Inputf("%s: %w", r.path, err)
		case slices.Equal(cells, r.header), len(cells) != len(r.header) && r.scanner.comment():
		case len(cells) <= r.kept[len(r.kept)-1] && !r.lenient:
			missing := slices.IndexFunc(r.kept, func(i int) bool { return i >= len(cells) })
			r.err = r.Fault(r.Row(), missing, "the row ends after %d of its %d cells; complete or remove it", len(cells), len(r.header))
		case !blank(cells[min(len(cells), len(r.header)):]):
			advice := fmt.Sprintf("put quotes around a cell that holds %q", r.scanner.separator)
			if r.scanner.separator == ',' {
				advice += ", such as a number with a decimal comma"
			}
			r.err = r.Fault(r.Row(), -1, "it has %d cells, and the header %d; %s", len(cells), len(r.header), advice)
		default:
			r.cells = r.cells[:0]
			for _, i := range r.kept {
				if i < len(cells) {
					r.cells = append(r.cells, cells[i])
				}
			}
			return true
		}
	}
	return false
}

// Err returns what ended the rows, or nil if the file's end did.
func (r *Reader) Err() error { return r.err }

// Row returns the current row's number, which is the line on which it starts.
func (r *Reader) Row() int { return r.scanner.start }

// Cell returns the text in one of Columns, without spaces outside its quotes. It
// holds on to the whole row, so clone what is to be kept.
func (r *Reader) Cell(column int) string { return r.cells[column] }

// Fault makes an error about a row and one of Columns, or with -1 the whole row.
func (r *Reader) Fault(row, column int, format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	if column < 0 {
		return fault.Inputf("%s: row %d: %w", r.path, row, cause)
	}
	return fault.Inputf("%s: row %d, column %q: %w", r.path, row, r.Columns[column], cause)
}
