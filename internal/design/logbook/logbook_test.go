package logbook

import (
	"fmt"
	"strings"
)

func paramNames(log *Log) (all []string) {
	for _, p := range log.Data.Space.Params {
		all = append(all, p.Name)
	}
	return all
}

func resultNames(log *Log) (all []string) {
	for _, r := range log.Data.Results {
		all = append(all, r.Name)
	}
	return all
}

func tally(log *Log) string {
	d := log.Data
	worked, known := len(d.Where(func(row int) bool { return d.Feasible[row] })), len(d.Where(func(row int) bool { return d.Known[row] }))
	return fmt.Sprintf("%d worked, %d failed, %d unfinished", worked, known-worked, d.Len()-known)
}

// describe writes each parameter as name[a<b<c], with | between unordered levels and ~ for a log scale.
func describe(log *Log) string {
	var all []string
	for _, p := range log.Data.Space.Params {
		between, values := "|", p.Values
		if p.Ordered() {
			between = "<"
		}
		if p.Real {
			between, values = "..", []string{values[0], values[len(values)-1]}
		}
		text := p.Name + "[" + strings.Join(values, between) + "]"
		if p.Log {
			text += "~"
		}
		if p.When != nil {
			text += " if " + log.Data.Space.Params[p.When.Param].Name
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}
