package doctest

import (
	"cmp"
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "draw docs/results.svg again")

// TestPictureShowsTheBenchmarks keeps the README's picture equal to the tables that it is drawn from.
func TestPictureShowsTheBenchmarks(t *testing.T) {
	benchmarks := Read(t, "docs/benchmarks.md").Text
	var p picture
	p.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 340" width="880" height="340" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="%s">`, ink)
	// A ground of its own, since a page's theme does not reach into an image.
	p.printf(`<rect x="0.5" y="0.5" width="879" height="339" rx="8" fill="#fff" stroke="%s"/>`, faint)
	p.models(readTable(t, benchmarks, "Real models", "burnish"))
	p.objects(readTable(t, benchmarks, "Object size", "ratio"))
	p.printf("</svg>")
	path := filepath.Join(Root(), "docs/results.svg")
	if *update {
		if err := os.WriteFile(path, []byte(p.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if old, err := os.ReadFile(path); err != nil || string(old) != p.String() {
		t.Error("docs/results.svg differs from docs/benchmarks.md: run `make docs`")
	}
}

type measured struct {
	name   string
	values []float64
}

// readTable reads the columns of one name from the first table below a heading, down to its geometric mean.
func readTable(t *testing.T, page, heading, column string) (rows []measured, mean []float64) {
	_, section, _ := strings.Cut(page, "# "+heading+"\n")
	_, table, _ := strings.Cut(section, "\n|")
	table, _, _ = strings.Cut(table, "\n\n")
	lines := strings.Split("|"+table, "\n")
	for _, line := range lines[min(2, len(lines)):] {
		cells := strings.Split(line, "|")
		row := measured{name: strings.Trim(cells[1], " *")}
		for i, name := range strings.Split(lines[0], "|") {
			if strings.TrimSpace(name) == column {
				value, err := strconv.ParseFloat(strings.Trim(cells[i], " *×"), 64)
				if err != nil {
					t.Fatalf("%s, %s: %v", heading, row.name, err)
				}
				row.values = append(row.values, value)
			}
		}
		if row.name == "geometric mean" && row.values != nil {
			return rows, row.values
		}
		rows = append(rows, row)
	}
	t.Fatalf("docs/benchmarks.md has no table below %q with a column %q and a geometric mean", heading, column)
	return nil, nil
}

const (
	ink, grey, faint = "#1f2328", "#59636e", "#d1d9e0"
	blue, orange     = "#0969da", "#d9730d"
	top, bottom      = 66.0, 306.0 // of both plots
)

type picture struct{ strings.Builder }

func (p *picture) printf(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *picture) text(x, y float64, attributes, text string) {
	p.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

// title takes markup for the line below, whose parts then follow each other in any font.
func (p *picture) title(x float64, title, below string) {
	p.text(x, 28, `font-size="15" font-weight="bold"`, title)
	p.printf(`<text x="%.1f" y="47" fill="%s">%s</text>`, x, grey, below)
}

// rule draws a line of the grid, darker at the baseline.
func (p *picture) rule(x float64, baseline bool, label string) {
	colour := faint
	if baseline {
		colour = ink
	}
	p.printf(`<path d="M%.1f %gV%g" stroke="%s"/>`, x, top, bottom, colour)
	p.text(x, bottom+17, `text-anchor="middle" fill="`+grey+`"`, label)
}

func (p *picture) models(rows []measured, mean []float64) {
	slices.SortStableFunc(rows, func(a, b measured) int { return cmp.Compare(b.values[0], a.values[0]) })
	p.title(20, fmt.Sprintf("%d ONNX models: %.2f× faster", len(rows), mean[0]), "than on ONNX Runtime with all its optimizations; geometric mean")
	most := math.Ceil(rows[0].values[0]*2+0.4) / 2
	x := func(speedup float64) float64 { return 130 + (speedup-1)/(most-1)*280 }
	for tick := 1.0; tick <= most; tick += 0.5 {
		p.rule(x(tick), tick == 1, fmt.Sprintf("%g×", tick))
	}
	step := (bottom - top) / float64(len(rows))
	for i, row := range rows {
		y, end := top+step*(float64(i)+0.5), x(row.values[0])
		p.text(x(1)-8, y+4, `text-anchor="end"`, row.name)
		p.printf(`<path d="M%.1f %.1fH%.1f" stroke="%s" stroke-width="13"/>`, x(1), y, end, blue)
		p.text(max(end, x(1))+5, y+4, `stroke="#fff" stroke-width="4" paint-order="stroke"`, fmt.Sprintf("%.2f×", row.values[0]))
	}
}

func (p *picture) objects(rows []measured, mean []float64) {
	const key = `<tspan fill="%s" font-weight="bold">%s</tspan>`
	p.title(460, fmt.Sprintf("%d C and C++ files: %.0f%% and %.0f%% smaller", len(rows), 100-100*mean[0], 100-100*mean[1]),
		fmt.Sprintf("than with clang -Oz, on "+key+" and "+key+"; a mark a file", blue, "● x86-64", orange, "■ Thumb"))
	var libraries []string
	least := 1.0
	for _, row := range rows {
		if library, _, _ := strings.Cut(row.name, "/"); !slices.Contains(libraries, library) {
			libraries = append(libraries, library)
		}
		least = min(least, slices.Min(row.values))
	}
	most := math.Ceil((1-least)*20) * 5
	x := func(saved float64) float64 { return 550 + saved/most*305 }
	for tick := 0.0; tick <= most; tick += 5 {
		p.rule(x(tick), tick == 0, fmt.Sprintf("%g%%", tick))
	}
	step := (bottom - top) / float64(len(libraries))
	y := func(library string) float64 { return top + step*(float64(slices.Index(libraries, library))+0.5) }
	for _, library := range libraries {
		p.text(x(0)-8, y(library)+4, `text-anchor="end"`, library)
		p.printf(`<path d="M%.1f %.1fH%.1f" stroke="%s" stroke-opacity="0.6"/>`, x(0), y(library)+step/2, x(most), faint)
	}
	for _, row := range rows {
		library, _, _ := strings.Cut(row.name, "/")
		p.printf(`<circle cx="%.1f" cy="%.1f" r="4" fill="%s" fill-opacity="0.8"/>`, x(100-100*row.values[0]), y(library)-5, blue)
		p.printf(`<rect x="%.1f" y="%.1f" width="7" height="7" fill="%s" fill-opacity="0.8"/>`, x(100-100*row.values[1])-3.5, y(library)+1.5, orange)
	}
}
