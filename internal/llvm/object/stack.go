package object

import (
	"slices"
	"strings"
)

// OutlinedPrefix begins the names of the functions that LLVM's machine outliner makes.
const OutlinedPrefix = "OUTLINED_FUNCTION_"

// Depth is the stack below a function's entry, in this object's frames. Each
// function of a cycle counts once, and one that has made a tail call has given up its frame.
type Depth struct {
	// Deepest is the most that is in use at any point.
	Deepest int
	// Leaving is the most that is in use where an undefined symbol is named, which
	// the frames of other objects are added to. It is -1 if there is no such place.
	Leaving int
}

// Depths returns the depth of every function that the entries reach.
func (functions Functions) Depths(entries []string) map[string]Depth {
	w := walk{functions: functions, index: make(map[string]int, len(functions)), depths: make(map[string]Depth, len(functions))}
	for _, name := range entries {
		if functions[name] != nil && w.index[name] == 0 {
			w.visit(name)
		}
	}
	return w.depths
}

// walk is Tarjan's search for strongly connected components.
type walk struct {
	functions Functions
	index     map[string]int
	stack     []string
	depths    map[string]Depth
}

func (w *walk) visit(name string) (low int) {
	low = len(w.index) + 1
	w.index[name] = low
	first := len(w.stack)
	w.stack = append(w.stack, name)
	for _, callee := range w.functions[name].Refers {
		if _, done := w.depths[callee]; done || w.functions[callee] == nil {
			continue
		}
		if seen := w.index[callee]; seen != 0 {
			low = min(low, seen)
		} else {
			low = min(low, w.visit(callee))
		}
	}
	if low == w.index[name] {
		w.finish(w.stack[first:])
		w.stack = w.stack[:first]
	}
	return low
}

func (w *walk) finish(cycle []string) {
	frames := 0
	for _, name := range cycle {
		frames += w.functions[name].Frame
	}
	depth := Depth{Deepest: frames, Leaving: -1}
	for _, name := range cycle {
		// Outlined code that is jumped to runs in this function's frame.
		parts := []*Function{w.functions[name]}
		for i := 0; i < len(parts); i++ {
			for _, callee := range parts[i].Refers {
				to, above := w.functions[callee], frames
				if _, isJump := slices.BinarySearch(parts[i].Jumps, callee); isJump && to != nil && strings.HasPrefix(callee, OutlinedPrefix) {
					if !slices.Contains(parts, to) {
						parts = append(parts, to)
					}
					continue
				} else if isJump {
					above -= parts[0].Frame
				}
				// An undefined symbol has the zero depth: the object is left at once.
				if below, done := w.depths[callee]; done || to == nil {
					if depth.Deepest = max(depth.Deepest, above+below.Deepest); below.Leaving >= 0 {
						depth.Leaving = max(depth.Leaving, above+below.Leaving)
					}
				}
			}
		}
	}
	for _, name := range cycle {
		w.depths[name] = depth
	}
}

// Over returns how much deeper d is than an earlier depth, or a negative number if it is shallower throughout.
func (d Depth) Over(earlier Depth) int {
	if d.Leaving < 0 || earlier.Leaving < 0 {
		return d.Deepest - earlier.Deepest
	}
	return max(d.Deepest-earlier.Deepest, d.Leaving-earlier.Leaving)
}
