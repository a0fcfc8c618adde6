package report

import (
	"cmp"
	"fmt"
	"html/template"
	"image/color"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/burnish-rl/burnish/internal/words"
)

// palette tells up to eight series apart, on the light and the dark background.
var palette = []color.NRGBA{
	afterColor, {0x3b, 0x82, 0xc4, 0xff}, {0x3f, 0x9d, 0x6b, 0xff}, {0xa2, 0x62, 0xc2, 0xff},
	{0xd1, 0x4a, 0x5a, 0xff}, {0xb8, 0xa0, 0x1e, 0xff}, {0x2a, 0xb0, 0xb8, 0xff}, beforeColor,
}

// swatch is the style of the key to a series.
func swatch(i int) template.CSS {
	c := palette[i%len(palette)]
	return template.CSS(fmt.Sprintf("background: #%02x%02x%02x", c.R, c.G, c.B))
}

// drawer makes the small plots of a page, and keeps the first error.
type drawer struct{ err error }

// half draws a plot of half the page's width, with both axes named.
func (d *drawer) half(across, up string, add func(*plot.Plot)) template.HTML {
	return d.draw(plotWidth/2-10, across, up, add)
}

func (d *drawer) draw(width vg.Length, across, up string, add func(*plot.Plot)) template.HTML {
	p := newPlot()
	p.Add(grid(false, true))
	add(p)
	marks := p.X.Tick.Marker
	frameAxis(&p.X, 5)
	if _, own := marks.(plot.ConstantTicks); own {
		p.X.Tick.Marker = marks
	}
	frameAxis(&p.Y, 5)
	p.X.Label.Text, p.Y.Label.Text = across, up
	svg, err := inlineAt(p, width, 190, up+", by "+across)
	if d.err == nil {
		d.err = err
	}
	return svg
}

// pairs makes points of two lists, within what a plot can draw.
func pairs(xs, ys []float64) plotter.XYs {
	points := make(plotter.XYs, len(xs))
	for i := range points {
		points[i] = plotter.XY{X: xs[i], Y: ys[i]}
		bound(&points[i].X, &points[i].Y)
	}
	return points
}

// widened gives an interval that is a point, but for rounding, some room.
func widened(low, high float64) (from, to float64) {
	if size := max(math.Abs(low), math.Abs(high)); high-low <= 1e-9*size {
		return low - cmp.Or(size/2, 1), high + cmp.Or(size/2, 1)
	}
	return low, high
}

// histogram outlines the percentage of the values in each of some bins from low to high.
func histogram(values []float64, low, high float64, c color.NRGBA) *plotter.Polygon {
	const bins = 25
	low, high = widened(low, high)
	width, shares := (high-low)/bins, [bins]float64{}
	for _, v := range values {
		shares[max(min(int((v-low)/width), bins-1), 0)] += 100 / float64(len(values))
	}
	outline := plotter.XYs{{X: low}}
	for i, share := range shares {
		outline = append(outline, plotter.XY{X: low + float64(i)*width, Y: share}, plotter.XY{X: low + float64(i+1)*width, Y: share})
	}
	return &plotter.Polygon{XYs: []plotter.XYs{append(outline, plotter.XY{X: high})}, LineStyle: line(nil, c, 1).LineStyle, Color: faded(c, 0x50)}
}

// withSpread writes the mean of some seeds' results, and their standard deviation.
func withSpread(values []float64) string {
	mean, deviation := stat.MeanStdDev(values, nil)
	if len(values) < 2 || math.Abs(mean) >= 1000 {
		return Number(mean)
	}
	return fmt.Sprintf("%.3f ± %.3f", mean, deviation)
}

// aligned pads the cells of a table for a terminal, and leaves the last column as it is.
func aligned(rows [][]string) []string {
	lines := make([]string, len(rows))
	for column := range rows[0] {
		width := 0
		for _, row := range rows {
			width = max(width, len([]rune(words.Plain(row[column]))))
		}
		for i, row := range rows {
			if column < len(row)-1 {
				lines[i] += fmt.Sprintf("%-*s", width+2, words.Plain(row[column]))
			} else {
				lines[i] += words.Plain(row[column])
			}
		}
	}
	return lines
}
