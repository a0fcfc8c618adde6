package adapt

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
)

// input is one file or model, with all its versions and copies. What was
// learned from one of these would pass for a gain on any other.
type input struct {
	// runs has the newest first.
	runs []run
	// keys stand for its paths and contents. They are sorted.
	keys []string
}

// keyOf keeps paths out of the ledger, which outlives the runs that name them.
func keyOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

func keysOf(r run) []string {
	if r.Digest == "" {
		return []string{keyOf("path " + r.Input)}
	}
	return []string{keyOf("path " + r.Input), keyOf("content " + r.Digest)}
}

func runsOf(inputs []*input) (n int) {
	for _, in := range inputs {
		n += len(in.runs)
	}
	return n
}

// group joins the runs that share a path or a content, and leaves out those that tried
// nothing. The order of the inputs is arbitrary, and the same on every call.
func group(runs []run) (inputs []*input) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.Steps == 0 || r.Observed == 0 })
	sets := unions{}
	for _, r := range runs {
		keys := keysOf(r)
		sets.join(keys[0], keys[len(keys)-1])
	}
	for gone, here := range relocations(runs) {
		sets.join(keyOf("path "+gone), keyOf("path "+here))
	}
	byRoot := map[string]*input{}
	for _, r := range runs {
		keys := keysOf(r)
		root := sets.root(keys[0])
		if byRoot[root] == nil {
			byRoot[root] = &input{}
			inputs = append(inputs, byRoot[root])
		}
		in := byRoot[root]
		in.runs, in.keys = append(in.runs, r), append(in.keys, keys...)
	}
	for _, in := range inputs {
		slices.Sort(in.keys)
		in.keys = slices.Compact(in.keys)
	}
	// By content where there is one, so that the order is the same in every checkout.
	rank := func(in *input) string { return keyOf(cmp.Or(in.runs[0].Digest, in.runs[0].Input)) }
	slices.SortFunc(inputs, func(a, b *input) int { return cmp.Compare(rank(a), rank(b)) })
	return inputs
}

// unions maps a key to another of its set.
type unions map[string]string

func (u unions) root(key string) string {
	for next, found := u[key]; found; next, found = u[key] {
		if beyond, found := u[next]; found {
			u[key] = beyond
		}
		key = next
	}
	return key
}

func (u unions) join(a, b string) {
	if a, b = u.root(a), u.root(b); a != b {
		u[a] = b
	}
}

// relocations pairs each path that is not on this machine with the one here that ends most like it,
// if that has the same name and no other is as near. Another checkout's file is then one input with
// this checkout's, even at another revision.
func relocations(runs []run) map[string]string {
	here, seen := map[string][]string{}, map[string]bool{}
	var gone []string
	for _, r := range runs {
		if seen[r.Input] || isZoo(r.Input) {
			continue
		}
		if seen[r.Input] = true; isFile(r.Input) {
			name := pathParts(r.Input)[0]
			here[name] = append(here[name], r.Input)
		} else {
			gone = append(gone, r.Input)
		}
	}
	pairs := map[string]string{}
	for _, path := range gone {
		parts, longest := pathParts(path), 0
		for _, other := range here[parts[0]] {
			shared, others := 0, pathParts(other)
			for shared < min(len(parts), len(others)) && parts[shared] == others[shared] {
				shared++
			}
			if shared > longest {
				longest, pairs[path] = shared, other
			} else if shared == longest {
				delete(pairs, path)
			}
		}
	}
	return pairs
}

// pathParts splits a path of any system, and gives the file's name first.
func pathParts(path string) []string {
	parts := strings.Split(strings.ReplaceAll(path, `\`, "/"), "/")
	slices.Reverse(parts)
	return parts
}

func isZoo(name string) bool { return strings.HasPrefix(name, "zoo:") }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && filepath.IsAbs(path)
}

// skip says why an input cannot be searched again.
type skip struct {
	cause  report.Cause
	detail string
}

// firstLine is enough of a compiler's or a runtime's message for a summary.
func firstLine(err error) string {
	lines := strings.Split(err.Error(), "\n")
	return lines[max(slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error") }), 0)]
}

// unchanged returns the runs whose file is still as they found it, or why there is none.
func (in *input) unchanged() (runs []run, why *skip) {
	why = &skip{cause: report.Moved}
	digests := map[string]string{}
	for _, r := range in.runs {
		if _, read := digests[r.Input]; !read && isFile(r.Input) {
			digests[r.Input] = record.DigestOf(r.Input)
		}
		switch digest := digests[r.Input]; {
		case isZoo(r.Input) || digest != "" && digest == r.Digest:
			runs = append(runs, r)
		case isLink(r.Run):
			why.cause = report.Linked
		case digest != "":
			why.cause = report.Changed
		}
	}
	if runs != nil {
		return runs, nil
	}
	return nil, why
}
