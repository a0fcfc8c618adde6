package transform

import "github.com/burnish-rl/burnish/internal/llvm/capi"

// mark keeps the object's exported symbols as the baseline has them, whatever is
// inlined, and returns the frozen functions.
func (w *work) mark(localize bool) (frozen map[string]bool) {
	frozen, w.pinned = map[string]bool{}, map[string]capi.Linkage{}
	for i, v := range allDefinitions(w.module) {
		var mark Mark
		if i < len(w.Whole.Marks) {
			mark = w.Whole.Marks[i]
		}
		if mark&Frozen != 0 {
			frozen[v.Name()] = true
		} else if w.Whole.MinSize && v.Kind() == capi.KindFunction && editable(v) {
			v.AddAttribute("optsize")
			v.AddAttribute("minsize")
		}
		switch linkage := v.Linkage(); {
		case mark&Kept != 0 && linkage == capi.LinkOnceODR:
			w.pinned[v.Name()] = linkage
			v.SetLinkage(capi.WeakODR)
		case mark&Kept != 0 && linkage == capi.LinkOnceAny:
			w.pinned[v.Name()] = linkage
			v.SetLinkage(capi.WeakAny)
		case localize && linkage == capi.LinkOnceODR && v.Kind() == capi.KindFunction && onlyCalled(v):
			// No one can tell a private copy of an inline function from the shared one.
			v.SetLinkage(capi.Internal)
			v.LeaveComdat()
		}
	}
	return frozen
}

// unpin gives back the linkage by which the outliner knows that a link may drop a function.
func (w *work) unpin() {
	for _, v := range allDefinitions(w.module) {
		if linkage, pinned := w.pinned[v.Name()]; pinned {
			v.SetLinkage(linkage)
		}
	}
}

// decideInlining marks the calls that the job decides. The inliner decides the rest.
// It returns the functions that a call is forced into.
func (w *work) decideInlining(frozen map[string]bool) (hosts map[string]bool) {
	hosts = map[string]bool{}
	if len(frozen)+len(w.Whole.Inline)+len(w.Whole.InlineCalls) == 0 {
		return hosts
	}
	for _, caller := range survey(w.module).Functions {
		if frozen[caller.Name] {
			continue
		}
		for _, c := range caller.Calls {
			inline, decided := w.Whole.InlineCalls[c.Key]
			if !decided {
				inline, decided = w.Whole.Inline[c.Callee]
			}
			switch {
			case frozen[c.Callee] && !c.value.HasCallAttribute("alwaysinline"), decided && c.Free && !inline:
				c.value.AddCallAttribute("noinline")
			case decided && c.Free:
				c.value.AddCallAttribute("alwaysinline")
				hosts[caller.Name] = true
			}
		}
	}
	return hosts
}

// keepApart makes functions unequal that must not become a call of their twin,
// which LLVM does not know: an interrupt handler would return from the interrupt
// with the caller's frame on the stack, and others would see another caller.
func (w *work) keepApart() {
	for f := range definitions(w.module) {
		_, isSecureEntry := f.Setting("cmse_nonsecure_entry")
		if d := describe(f); !d.Editable || d.OwnsFrame || isSecureEntry {
			f.Set("burnish-apart", d.Name)
		}
	}
}
