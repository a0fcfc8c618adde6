package size

import "github.com/burnish-rl/burnish/target"

// Sort is what a move acts on.
type Sort int

// The sorts: those of SettingMoves, InlineMoves, FunctionMoves and FinalMoves.
const (
	Settings Sort = iota
	Inlining
	Steps
	Finals
)

// SortOf takes a valid move.
func SortOf(m target.Move) Sort {
	switch s := settingNamed(m.Name); {
	case isInlining(m):
		return Inlining
	case isStep(m):
		return Steps
	case s != nil && s.final:
		return Finals
	}
	return Settings
}

// Clash reports whether two moves decide the same thing, so that a forecast of each says little of both.
func (s *State) Clash(a, b target.Move) bool {
	if isInlining(a) && isInlining(b) {
		return a.Site == b.Site || a.Name != b.Name && s.t.calleeOf(a) == s.t.calleeOf(b)
	}
	if a.Site != b.Site || a.Name == passMove || b.Name == passMove {
		return false
	}
	return a.Name == b.Name || weighs(a) && weighs(b)
}

// Deepens reports whether a move adds to frames or calls, and so may break the limit on the stack.
func Deepens(m target.Move) bool {
	switch m.Name {
	case "frame-pointer":
		return m.Arg == "all" || m.Arg == "callers"
	case "tail-calls":
		return m.Arg == "off"
	}
	return m.Name == "mergefunc" && m.Arg != defaultArg
}

func weighs(m target.Move) bool { return m.Name == "weights" || m.Name == "all-weights" }

func (t *Target) calleeOf(m target.Move) string {
	if at := t.graph.byKey[m.Site]; m.Name == inlineCall && at.Call != nil {
		return at.Callee
	}
	return m.Site
}
