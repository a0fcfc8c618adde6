package sheet

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/burnish-rl/burnish/internal/fault"
)

// table reads a file into its header and rows.
func table(dir, content string) (r *Reader, rows [][]string, err error) {
	path := filepath.Join(dir, "t.csv")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		return nil, nil, err
	}
	if r, err = Open(path); err != nil {
		return nil, nil, err
	}
	defer r.Close()
	for rows = append(rows, r.Columns); r.Next(); {
		rows = append(rows, slices.Clone(r.cells))
	}
	return r, rows, r.Err()
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestDialects(t *testing.T) {
	const plain = "name,size\ncafé,1.5\ntea,1234\n"
	wide := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
		return text
	}
	for _, content := range []string{
		plain, "\uFEFF" + plain, zipped(plain), strings.TrimSpace(plain), plain + "\x1a",
		wide(unicode.LittleEndian, unicode.UseBOM), wide(unicode.BigEndian, unicode.UseBOM), zipped(wide(unicode.LittleEndian, unicode.IgnoreBOM)),
		strings.ReplaceAll(plain, "é", "\xe9"), strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"), strings.ReplaceAll(plain, "\n", "\r\r\n"),
		"name;size\ncafé;1,5\ntea;1.234\n",
		"name,size\ncafé,\"1,5\"\ntea,1234\n",
		"name,size\ncafé,1.5\ntea,\"1,234\"\n",
		"sep=|\nname|size\ncafé|1.5\ntea|1234\n",
		"\n\n name , \"size\" \n\n\"café\" , 1.5\n,\n  \ntea,1234,,\n\n",
		",Unnamed: 0,name,size,\n0,0,café,1.5,\n1,1,tea,1234\n",
		"#{\"t_start\": 1, \"env_id\": \"x\"}\nname,size\ncafé,1.5\n# resumed\nname,size\ntea,1234\n",
		"Prices; May,\n\nname,size\ncafé,1.5\ntea,1234\n",
		",Prices\n,name,size\n,café,1.5\n,tea,1234\n",
		"# name size\ncafé 1.5\ntea   1234\n",
		"# name,size\ncafé,1.5\ntea,1234\n",
	} {
		r, rows, err := table(t.TempDir(), content)
		for i := 1; i < len(rows) && len(rows[i]) == 2; i++ {
			v, _ := r.Number(rows[i][1])
			rows[i][1] = fmt.Sprint(v)
		}
		if got := fmt.Sprint(rows); err != nil || got != "[[name size] [café 1.5] [tea 1234]]" {
			t.Errorf("%q: got %s, %v", content, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for content, want := range map[string]string{
		"":                                  "is empty",
		"\n \n":                             "is empty",
		"PK\x03\x04...":                     "is a workbook",
		"\x7fELF\x02\x01\x00":               "is not text",
		`{"a": 1}`:                          "is JSON",
		"1.5,2.5\n3,4\n":                    "row 1 has no names",
		"a,b,a\n1,2,3\n":                    `columns 1 and 3 are both named "a"`,
		"a,b\r\n\"x\r\ny\",2\r\n1\r\n":      `row 4, column "b": the row ends`,
		"a,b\n1,2\n1,2,3\n":                 "row 3: it has 3 cells",
		"a,b\n1,\"x\n2,y\n":                 "row 2, column 2: its quote is never closed",
		"a,b\n1,\"x\n2,\"y\"\n":             "row 2, column 2: its quote is never closed",
		zipped("a,b\n1,2\n3,4\n5,6\n")[:25]: "cut short",
	} {
		if _, _, err := table(t.TempDir(), content); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestLoadSettlesTheDecimalMarkByAllTheRows(t *testing.T) {
	for content, want := range map[string]string{
		"a;b\n1,234;7\n":          "ambiguous",
		"a,b\n\"1,234\",7\n":      "ambiguous",
		"a;b;c\n1,234;0,5;0.5\n":  "ambiguous",
		"a;b\n1,234;0,5\n":        "1.234",
		"a;b\n1,234;0.5\n":        "1234",
		"a;b\n1,234;7\n512;7\n":   "1234",
		"a;b\n1.234;7\n512;7\n":   "1234",
		"a,b\n1.234,7\n512,7\n":   "1.234",
		"a,b\n1.234,\"3,4\"\n":    "1.234",
		"a;b\n1,234;1.5\n2,5;7\n": "1.234",
		"a;b\n1 234,5 ms;7\n":     "1234.5ms",
		"a;b\n1.5-;7\n":           "-1.5",
		"a;b\n１２;7\n":             "12",
		"a;b\n$1,234.50;7\n":      "1234.5$",
		"a;b\n1,234;7\n" + strings.Repeat("1;7\n", 300) + "0,5;7\n": "1.234",
	} {
		table, err := Load("t.csv", strings.NewReader(content), 0)
		if err != nil {
			t.Fatal(err)
		}
		v, unit, _ := table.Quantity(0, table.Rows[0][0])
		got := fmt.Sprint(v) + unit
		if table.Ambiguous(0) == 0 {
			got = "ambiguous"
		}
		if got != want {
			t.Errorf("%.40q: got %s, want %s", content, got, want)
		}
	}
}

func TestItems(t *testing.T) {
	var r Reader
	for _, cell := range []string{
		"[1.5, -2]", "[ 1.5 -2. ]", "[[1.5]\n [-2]]", "(1.5, -2,)", "1.5 -2", "1.5,-2", "1,5;-2", "[1,5 -2]", "1.5|−2", "{1.5,-2}",
		"array([1.5, -2.], dtype=float32)", "tensor([1.5, -2.], device='cuda:0')", "[np.float32(1.5), np.int64(-2)]", `["1.5", "-2"]`,
	} {
		if got := numbers(&r, cell); !slices.Equal(got, []float64{1.5, -2}) {
			t.Errorf("%q: got %v", cell, got)
		}
	}
}

func TestGuardedTextComesBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a1é=+-@'\",;|#[]( \t\r\n"))).Draw(t, "text")
		_, rows, err := table(dir, "a,b,c\n"+Guard(text)+",1,"+Guard(text)+"\n")
		if err != nil || len(rows) != 2 || Unguard(rows[1][0]) != text || Unguard(rows[1][2]) != text || strings.IndexAny(strings.TrimLeft(rows[1][0], " "), "=+-@\t\r") == 0 {
			t.Fatalf("got %q, %v", rows, err)
		}
	})
}

func FuzzOpen(f *testing.F) {
	f.Add("sep=;\n#x\na;\"b\"\n[1;2];3,5\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		if _, _, err := table(dir, content); err != nil && !errors.Is(err, fault.ErrInput) {
			t.Error(err)
		}
	})
}

func TestBracketsAndCommasGoByTheFile(t *testing.T) {
	for content, want := range map[string]string{
		"a;b\n(2.5);0.5\n":     "[-2.5]",
		"a;b\n(1,234.5);0.5\n": "[-1234.5]",
		"a;b\n(2,5);0,5\n":     "[-2.5]",
		"a;b\n(2,5);0.5\n":     "[2 5]",
		"a;b\n(2,);0,5\n":      "[2]",
		"a;b\n2,5;0.5\n":       "[2 5]",
	} {
		r, rows, err := table(t.TempDir(), content)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(numbers(r, rows[1][0])); got != want {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func numbers(r *Reader, cell string) (values []float64) {
	items, _ := r.Items(nil, cell)
	for _, item := range items {
		v, _ := r.Number(item)
		values = append(values, v)
	}
	return values
}
