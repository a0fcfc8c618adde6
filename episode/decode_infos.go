package episode

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/arrowfile"
)

// maxInfoWidth is the longest array among Minari's infos that is kept, as metrics
// "name[0]", "name[1]"... It passes a robot's joints and stops a rendered frame.
const maxInfoWidth = 256

// decodeInfos reads one record batch's infos. Those of other types are left out.
func (r *Reader) decodeInfos(e *Episode, infos *arrowfile.Array, prefix string, first int) {
	for i := range infos.Children {
		a := &infos.Children[i]
		name := prefix + a.Name
		if prefix == "" && decodeKnownInfo(e, a, first) {
			continue
		}
		if r.ours {
			name = strings.TrimPrefix(name, "_")
		}
		switch n := max(a.Size, 1); {
		case a.Type == arrowfile.Struct:
			r.decodeInfos(e, a, name+".", first)
		case a.Type == arrowfile.Text:
			if texts := decodeSparseTexts(nil, a, 0); texts != nil {
				if in := e.ensureInfo(name); in.numbers == nil {
					in.texts = append(padded(in.texts, first, ""), texts...)
				}
			}
		case a.Numeric():
			decodeMetrics(e, name, a, 1, first)
		case a.Type == arrowfile.List && n <= maxInfoWidth && elements(a, n) != nil:
			decodeMetrics(e, name, a, n, first)
		}
	}
}

func decodeMetrics(e *Episode, name string, a *arrowfile.Array, width, first int) {
	source := elements(a, width)
	values := arrowfile.Append([]float64(nil), source)
	for k := range width {
		var numbers []float64
		for t := range a.Len {
			if i := t*width + k; !a.Null(t) && !source.Null(i) && !math.IsNaN(values[i]) {
				numbers = append(padded(slices.Grow(numbers, a.Len-len(numbers)), t, math.NaN()), values[i])
			}
		}
		if numbers == nil {
			continue
		}
		element := name
		if width > 1 {
			element = fmt.Sprintf("%s[%d]", name, k)
		}
		if in := e.ensureInfo(element); in.texts == nil && len(in.numbers) <= first {
			in.numbers = append(padded(in.numbers, first, math.NaN()), numbers...)
		}
	}
}

func decodeSparseTexts(texts []string, a *arrowfile.Array, first int) []string {
	for t := range a.Len {
		if text := a.Bytes(t); len(text) > 0 && !a.Null(t) {
			texts = append(padded(texts, first+t, ""), strings.ToValidUTF8(string(text), "\uFFFD"))
		}
	}
	return texts
}

// decodeKnownInfo reads an info that has one of our names and the type that goes with it.
func decodeKnownInfo(e *Episode, a *arrowfile.Array, first int) bool {
	space := &e.header.Action
	var masks *arrowfile.Array
	if space.Kind == env.KindDiscrete && a.FirstNull() < 0 {
		masks = elements(a, space.N)
	}
	mark := func(f flags, when float32) {
		for t, v := range arrowfile.Append([]float32(nil), elements(a, 1)) {
			if v == when && !a.Null(t) {
				e.mark(first+t, f)
			}
		}
	}
	switch flag := elements(a, 1) != nil; {
	case a.Name == maskName && masks != nil && len(e.legal) == first*space.N:
		e.legal = slices.Grow(e.legal, masks.Len)
		for _, v := range arrowfile.Append([]float32(nil), masks) {
			e.legal = append(e.legal, v != 0)
		}
	case a.Name == locationsName && masks != nil && space.Locations > 0 && len(e.locations) == first*space.N:
		e.locations = arrowfile.Append(e.locations, masks)
	case a.Name == failureName && a.Type == arrowfile.Text:
		e.failures = decodeSparseTexts(e.failures, a, first)
	case a.Name == knownName && flag:
		mark(unrewarded, 0)
	case a.Name == noEffectName && flag:
		mark(noEffect, 1)
	case a.Name == illegalName && flag:
		mark(illegal, 1)
	default:
		return false
	}
	return true
}

// settle makes an episode's infos and steps agree.
func (r *Reader) settle(e *Episode) {
	space, rows := &e.header.Action, e.Len()+1
	if e.legal != nil {
		e.legal = padded(e.legal, rows*space.N, true)
	}
	if e.locations != nil {
		e.locations = padded(e.locations, rows*space.N, space.Locations)
	}
	for t := range e.Len() {
		if e.has(t+1, unrewarded) {
			e.rewards[t] = 0
		}
		// Gymnasium's masks are advice: Taxi takes a masked action, and does nothing.
		if !r.ours && e.legal != nil && !e.Mask(t).Allows(e.Action(t)) {
			e.mark(t+1, illegal)
		}
	}
}
