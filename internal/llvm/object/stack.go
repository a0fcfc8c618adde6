package object

// Depth is the stack below a function's entry, in this object's frames. Each
// function of a cycle counts once, and a tail call counts as a call.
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
	frames, below := 0, Depth{Leaving: -1}
	for _, name := range cycle {
		frames += w.functions[name].Frame
		for _, callee := range w.functions[name].Refers {
			if d, done := w.depths[callee]; done {
				below = Depth{max(below.Deepest, d.Deepest), max(below.Leaving, d.Leaving)}
			} else if w.functions[callee] == nil {
				below.Leaving = max(below.Leaving, 0)
			}
		}
	}
	if below.Deepest += frames; below.Leaving >= 0 {
		below.Leaving += frames
	}
	for _, name := range cycle {
		w.depths[name] = below
	}
}

// Over returns how much deeper d is than an earlier depth, or a negative number if it is shallower throughout.
func (d Depth) Over(earlier Depth) int {
	if d.Leaving < 0 || earlier.Leaving < 0 {
		return d.Deepest - earlier.Deepest
	}
	return max(d.Deepest-earlier.Deepest, d.Leaving-earlier.Leaving)
}
