package size

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// allows reports whether a valid move is safe and has something to act on here.
func (t *Target) allows(m target.Move) bool {
	if t.Unsupported != "" {
		return false
	}
	if isInlining(m) {
		return t.allowsInlining(m)
	}
	if s := settingNamed(m.Name); s != nil && m.Site == "" {
		return m.Arg == defaultArg || t.allowsSetting(s, s.valueOf(m.Arg))
	}
	s, _ := stepOf(m)
	if f := t.graph.functions[m.Site]; m.Site != "" && (f == nil || !f.Editable || t.rules.frozen[symbolOf(m.Site)]) {
		return false
	}
	return t.allowsStep(s)
}

func (t *Target) suits(machines ...string) bool {
	return machines == nil || slices.Contains(machines, t.original.file.Machine)
}

func (t *Target) allowsStep(s *step) bool {
	return t.pool != nil && t.suits(s.machines...) && t.allowsEdit(s.do) &&
		!slices.Contains(t.survey.Refused, spelled(s.do.Passes, t.Clang.Major))
}

func (t *Target) allowsEdit(edit transform.Step) bool {
	switch {
	case edit.Key == transform.FramePointer && edit.Value == "none":
		return t.mayOmitFramePointer()
	case edit.Key == transform.FramePointer:
		return t.flags.Last(framePointers) != "-fomit-frame-pointer" || t.original.file.Machine == "x86-64"
	}
	return !slices.ContainsFunc(edit.Options, t.sets)
}

// mayOmitFramePointer reports whether nobody has asked for a chain of frames: not the
// user, and not a platform's ABI. Only clang's habit keeps one on bare metal.
func (t *Target) mayOmitFramePointer() bool {
	if t.flags.wantFramePointer() {
		return false
	}
	if t.flags.isIR && !t.WholeProgram { // whose own flags are unknown
		return t.flags.Has("-fomit-frame-pointer")
	}
	triple := cmp.Or(t.flags.Target(), t.Clang.Triple)
	return t.suits("arm", "riscv") && !containsAny(triple, "linux", "bsd", "android", "fuchsia")
}

func (t *Target) allowsSetting(s *setting, v *value) bool {
	if t.Clang.Major < s.since || s.shares && t.rules.separate {
		return false
	}
	for _, option := range slices.Concat(v.passOptions, v.codeOptions) {
		if !t.options[optionName(option)] || t.sets(option) {
			return false
		}
	}
	pipelines := t.pipelines[0] + t.pipelines[1]
	switch {
	case slices.ContainsFunc(v.every, func(edit transform.Step) bool { return !t.allowsEdit(edit) }):
		return false
	case v.minSize && t.flags.Last("-O*") == "-Oz" && !t.flags.isIR:
		return false
	case t.WholeProgram && v.passOptions != nil:
		return false
	case s.name == "outline" && t.guardsReturns(): // an outlined function's return would be a plain one
		return false
	case t.pool == nil:
		return v.flags != nil || v.passOptions != nil || v.codeOptions != nil
	case s.name == "mergefunc": // which leaves a debugger one function for two
		return !t.survey.Debug && len(t.rules.frozen) == 0
	case v.skip != nil:
		return strings.Contains(pipelines, s.name)
	case v.rewrite != nil:
		return strings.Contains(pipelines, v.rewrite[0])
	}
	return true
}

// guardsReturns reports whether a flag or an attribute hardens returns against speculation.
func (t *Target) guardsReturns() bool {
	if t.pool == nil {
		return t.rules.undefined["__x86_return_thunk"] || t.flags.Has("-mharden-sls* -mspeculative-load-hardening -mlvi-* -mseses")
	}
	return slices.ContainsFunc(t.survey.Functions, func(f transform.Function) bool { return f.GuardsReturns })
}

// Openings returns lists of the settings that pay on most files, as far as they apply here.
func (s *State) Openings() [][]target.Move {
	file := s.t.original.file
	entries := slices.Concat(preset[""], preset[file.Machine])
	if file.Machine == "x86-64" && file.Size(object.Unwind) > 0 { // where each push and pop needs a rule unless there is a frame pointer
		entries = append(entries, "frame-pointer=callers")
	}
	allowed := func(entries ...[]string) (moves []target.Move) {
		for _, entry := range slices.Concat(entries...) {
			name, arg, _ := strings.Cut(entry, "=")
			if m := (target.Move{Name: name, Arg: arg}); s.t.allows(m) && !slices.Contains(moves, m) {
				moves = append(moves, m)
			}
		}
		return moves
	}
	return [][]target.Move{allowed(entries), allowed(bolder[""], bolder[file.Machine], entries)}
}

// SettingMoves lists the changes to the whole object that can be judged function by function.
func (s *State) SettingMoves() []target.Move { return s.settingMoves(false) }

// FinalMoves lists the changes that show only in the whole object.
func (s *State) FinalMoves() []target.Move { return s.settingMoves(true) }

func (s *State) settingMoves(final bool) (moves []target.Move) {
	for _, setting := range settings {
		for _, v := range setting.values {
			m := target.Move{Name: setting.name, Arg: v.arg}
			if s.recipe.settings[m.Name] == m.Arg {
				m.Arg = defaultArg
			}
			if setting.final == final && s.t.allows(m) {
				moves = append(moves, m)
			}
		}
	}
	return moves
}

// FunctionMoves lists the steps for each function that counts. An argument of
// "0" is a seed, for which any number may be given.
func (s *State) FunctionMoves(ctx context.Context) (moves []target.Move, err error) {
	sheet, err := s.sheet(ctx)
	if sheet == nil {
		return nil, err
	}
	allowed := s.t.allowedSteps()
	for i := range sheet.middle.survey.Functions {
		f := &sheet.middle.survey.Functions[i]
		if measured := sheet.byName[f.Name]; measured != nil && sheet.counted(measured) {
			moves = s.t.appendSteps(moves, allowed, f)
		}
	}
	return moves, nil
}

func (t *Target) allowedSteps() []step {
	return slices.DeleteFunc(slices.Clone(steps), func(step step) bool { return !t.allowsStep(&step) })
}

// appendSteps adds those of the allowed steps that may change a function.
func (t *Target) appendSteps(moves []target.Move, allowed []step, f *transform.Function) []target.Move {
	if t.graph.functions[f.Name] == nil || !f.Editable || t.rules.frozen[symbolOf(f.Name)] {
		return moves
	}
	for _, step := range allowed {
		if (step.needs == nil || step.needs(f)) && !has(f, step.do) {
			moves = append(moves, target.Move{Name: step.name, Site: f.Name, Arg: step.arg})
		}
	}
	return moves
}

// has reports whether a function has the attribute that a step would give it.
func has(f *transform.Function, step transform.Step) bool {
	value, listed := f.Attributes[step.Key]
	return listed && (value == step.Value || value == "" && (step.Value == "none" || step.Value == "false"))
}
