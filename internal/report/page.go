package report

import (
	"embed"
	"fmt"
	"html/template"
	"path/filepath"
	"sync"

	"github.com/burnish-rl/burnish/internal/words"
)

var (
	//go:embed *.html
	pageSources embed.FS
	//go:embed page.css
	pageStyle string
)

// templates holds a page for each target, and in page.html the parts that they share.
// They are parsed on first use, because a build starts burnish once for each file.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"plain": words.Plain, "duration": words.Duration, "share": share, "percent": percent, "count": words.Count,
		"grouped": words.Grouped, "signed": signed, "base": filepath.Base, "swatch": swatch,
		"ratio":      func(v float64) string { return fmt.Sprintf("%.2f", v) },
		"hundredths": func(v float64) string { return fmt.Sprintf("%.1f%%", 100*v) },
		"int":        func(n int64) int { return int(n) },
		"style":      func() template.CSS { return template.CSS(pageStyle) },
	}).ParseFS(pageSources, "*.html"))
})

// frame is what the shared parts of a page show. Text from a user's file reaches
// a page only through the template's escaping, or as a plot's label through the SVG writer's.
type frame struct {
	Verdict, Figures, Explanation string
	Cards                         figures
	Remarks                       []string

	Searched, Replayed, Guided string
	// Objective names what the search lowered.
	Objective string
	Steps     []Point
	Curve     template.HTML
}

func (r *Run) frame(objective string) (f frame, err error) {
	f = frame{Searched: r.Search.sentence(), Replayed: r.Recipe.sentence(), Guided: r.Policy.sentence(), Objective: objective}
	if r.Search != nil {
		f.Steps = r.Search.improvements()
		f.Curve, err = curvePlot(f.Steps, r.Search.Evals, objective)
	}
	return f, err
}

// figure is one quantity before and after, in words.
type figure struct {
	Name, Short           string
	Before, After, Change string
}

type figures []figure

// add appends a quantity, unless it was not measured.
func (list *figures) add(name, short string, before, after float64, format func(float64) string) {
	if before <= 0 {
		return
	}
	f := figure{Name: name, Short: short, Before: format(before)}
	if after > 0 {
		f.After, f.Change = format(after), percent(after/before-1)
	}
	*list = append(*list, f)
}
