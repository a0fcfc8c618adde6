package infer

import (
	"maps"
	"slices"
)

// Operators lists the domain and name of every operator that has a rule.
func Operators() [][2]string {
	all := [][2]string{{"", "If"}, {"", "Loop"}, {"", "Scan"}}
	for i, table := range []map[string]shapeRule{standard, classical, microsoft} {
		for _, op := range slices.Sorted(maps.Keys(table)) {
			all = append(all, [2]string{[]string{"", "ai.onnx.ml", "com.microsoft"}[i], op})
		}
	}
	return all
}
