package sweep

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/words"
)

// Seed and Steps can be swept as an algorithm's settings can.
const (
	Seed  = "seed"
	Steps = "steps"
)

// mostRuns is far above what anyone waits for, and stops a slip such as seed=1..1000000.
const mostRuns = 10_000

// Axis is a setting, and its values in their one spelling.
type Axis struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// ParseAxes reads texts of the form NAME=VALUE,VALUE. Two of one name add up.
func ParseAxes(algorithm *learn.Algorithm, texts []string) (axes []Axis, err error) {
	for _, text := range texts {
		axis, err := parseAxis(algorithm, text)
		if err != nil {
			return nil, fault.Inputf("--sweep %s: %w", text, err)
		}
		i := slices.IndexFunc(axes, func(a Axis) bool { return a.Name == axis.Name })
		if i < 0 {
			i, axes = len(axes), append(axes, Axis{Name: axis.Name})
		}
		for _, value := range axis.Values {
			if slices.Contains(axes[i].Values, value) {
				return nil, fault.Inputf("--sweep %s: %s is there twice; give each value once", text, value)
			}
			axes[i].Values = append(axes[i].Values, value)
		}
	}
	runs := 1
	for _, axis := range axes {
		if runs *= len(axis.Values); runs > mostRuns {
			return nil, fault.Inputf("the grid has more than %s; sweep fewer values", words.Count(mostRuns, "run"))
		}
	}
	return axes, nil
}

func parseAxis(algorithm *learn.Algorithm, text string) (axis Axis, err error) {
	name, list, _ := strings.Cut(text, "=")
	axis.Name = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(name), "--"), "_", "-")
	settings := append(slices.Clone(algorithm.Settings), learn.Int(Steps, 1, 1, 1e15, ""), learn.Setting{Name: Seed, Type: "int"})
	i := slices.IndexFunc(settings, func(s learn.Setting) bool { return s.Name == axis.Name })
	if i < 0 {
		var names []string
		for _, s := range settings {
			names = append(names, s.Name)
		}
		return axis, fmt.Errorf("%s has no setting %q; %ssweep seed, steps or a hyperparameter of `burnish train %[1]s --help`", algorithm.Name, axis.Name, fault.Suggestion(axis.Name, names))
	}
	values, err := split(settings[i], strings.TrimSpace(list))
	for _, value := range values {
		if axis.Name != Seed {
			value, err = settings[i].Parse(value)
		} else if n, wrong := strconv.ParseUint(strings.TrimSpace(value), 10, 64); wrong != nil {
			err = fmt.Errorf("--seed %q: give a whole number of at least 0", value)
		} else {
			value = strconv.FormatUint(n, 10)
		}
		if err != nil {
			break
		}
		axis.Values = append(axis.Values, value)
	}
	return axis, err
}

var span = regexp.MustCompile(`^\s*(\d{1,15})\.\.(\d{1,15})\s*$`)

// split divides a list at its commas. Layers' widths hold commas themselves, so their lists are 64x64,256x256 or 64,64/256,256.
func split(s learn.Setting, list string) (values []string, err error) {
	switch layered := s.Type == "sizes"; {
	case list == "":
		return nil, fmt.Errorf("the values are missing; write %s=VALUE,VALUE", s.Name)
	case layered && strings.Contains(list, "/"):
		return strings.Split(strings.ReplaceAll(list, "x", ","), "/"), nil
	case layered && strings.Contains(list, ",") && !strings.Contains(list, "x"):
		return nil, fmt.Errorf("that may be one network or several; write %s for one, or %s for several", strings.ReplaceAll(list, ",", "x"), strings.ReplaceAll(list, ",", "/"))
	}
	for value := range strings.SplitSeq(list, ",") {
		ends := span.FindStringSubmatch(value)
		if s.Type == "sizes" {
			value = strings.ReplaceAll(value, "x", ",")
		}
		if ends == nil || s.Type != "int" {
			values = append(values, value)
			continue
		}
		first, _ := strconv.ParseInt(ends[1], 10, 64) // the pattern admits only what fits
		last, _ := strconv.ParseInt(ends[2], 10, 64)
		if last < first || last-first >= mostRuns {
			return nil, fmt.Errorf("a range goes upwards, and over at most %s", words.Count(mostRuns, "value"))
		}
		for n := first; n <= last; n++ {
			values = append(values, strconv.FormatInt(n, 10))
		}
	}
	return values, nil
}

// point is one run of the grid.
type point struct {
	experiment.Train
	values map[string]string
	// name begins the names of its files. Points that differ only in the seed have one group.
	name, group string
}

// expand lists the combinations, with the last axis changing fastest.
func expand(base experiment.Train, axes []Axis) []point {
	points := []point{{Train: base, values: map[string]string{}}}
	for _, axis := range axes {
		var grown []point
		for _, p := range points {
			for _, value := range axis.Values {
				grown = append(grown, p.with(axis.Name, value))
			}
		}
		points = grown
	}
	const longest = 160 // leaves room for a suffix within a file name's 255 bytes
	for i, p := range points {
		if len(p.name) > longest {
			points[i].name = fmt.Sprintf("%s_%.8x", p.name[:longest], sha256.Sum256([]byte(p.name)))
		}
	}
	return points
}

func (p point) with(name, value string) point {
	p.values = maps.Clone(p.values)
	p.values[name] = value
	word := name + "-" + strings.NewReplacer(",", "x", "+", "").Replace(value)
	p.name = strings.TrimPrefix(p.name+"_"+word, "_")
	if name == Seed {
		p.Seed, _ = strconv.ParseUint(value, 10, 64) // it has been parsed before
		return p
	}
	if p.group += " " + name + "=" + value; name == Steps {
		p.Steps, _ = strconv.Atoi(value)
		return p
	}
	settings := map[string]string{name: value}
	maps.Copy(settings, p.Settings)
	p.Settings = settings
	return p
}

func (p point) String() string { return cmp.Or(strings.TrimSpace(p.group), p.name) }
