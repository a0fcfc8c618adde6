package transform

import (
	"errors"
	"hash/fnv"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
)

// probe hashes the functions of interest, drops those that are known, and counts the rest.
func (w *work) probe() (left int, err error) {
	hashes := hashFunctions(w.module.String())
	w.reply.Hashes = map[string]uint64{}
	i := 0
	for f := range definitions(w.module) {
		if i == len(hashes) {
			return 0, errors.New("the printed module lacks a function")
		}
		if name := f.Name(); len(w.Probe.Only) == 0 || w.Probe.Only[name] {
			w.reply.Hashes[name] = hashes[i]
		}
		i++
	}
	return w.keepOnly(func(name string) bool {
		hash, wanted := w.reply.Hashes[name]
		return wanted && !w.Probe.Known[hash]
	})
}

// keepOnly turns the other functions into declarations, and counts those that are wanted.
func (w *work) keepOnly(wanted func(name string) bool) (kept int, err error) {
	dropped := false
	for f := range definitions(w.module) {
		if wanted(f.Name()) {
			kept++
		} else if !needsBody(f) {
			f.SetLinkage(capi.AvailableExternally)
			f.LeaveComdat()
			dropped = true
		}
	}
	if !dropped || kept == 0 {
		return kept, nil
	}
	return kept, w.passes("elim-avail-extern", nil)
}

// needsBody reports whether an alias, an ifunc or a block's address refers to a function.
func needsBody(f capi.Value) bool {
	const alias, ifunc, blockAddress, expression = 6, 7, 9, 10
	for user := range f.Users() {
		if kind := user.Kind(); kind == alias || kind == ifunc || kind == blockAddress || kind == expression && needsBody(user) {
			return true
		}
	}
	return false
}

// hashFunctions hashes each definition in printed IR. Attribute groups (#3) and
// metadata (!7) are numbered by module, so their text stands in for their numbers.
func hashFunctions(ir string) (hashes []uint64) {
	texts := map[string]string{}
	for line := range strings.Lines(ir) {
		if line[0] == '!' || strings.HasPrefix(line, "attributes #") {
			name, text, _ := strings.Cut(strings.TrimPrefix(line, "attributes "), " = ")
			texts[name] = text
		}
	}
	var buffer []byte
	for {
		_, rest, found := strings.Cut(ir, "\ndefine ")
		if !found {
			return hashes
		}
		var body string
		body, ir, _ = strings.Cut(rest, "\n}")
		h := fnv.New64a()
		buffer = expand(buffer[:0], body, texts)
		h.Write(buffer)
		hashes = append(hashes, h.Sum64())
	}
}

// expand appends text with each numbered reference replaced, one level deep.
func expand(out []byte, text string, texts map[string]string) []byte {
	for {
		at := strings.IndexAny(text, "#!")
		if at < 0 {
			return append(out, text...)
		}
		end := at + 1
		for end < len(text) && text[end] >= '0' && text[end] <= '9' {
			end++
		}
		out = append(out, text[:at+1]...)
		if end > at+1 && texts != nil {
			out = expand(out, texts[text[at:end]], nil)
		}
		text = text[end:]
	}
}
