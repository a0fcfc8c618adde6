// Package shipped says which policy a search uses: one that the user names, the one
// that `burnish learn` adopted, or the one that is built into the binary. It trains
// nothing and knows no target but by its name. Nothing is read until it is asked for.
package shipped

import (
	"embed"
	"encoding/json"
	"io/fs"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// The targets, by their names in the store.
const (
	LLVM = "llvm"
	ONNX = "onnx"
)

// Targets lists the targets that can have a policy.
func Targets() []string { return []string{LLVM, ONNX} }

//go:embed policies
var embedded embed.FS

// files is replaced in tests.
var files fs.FS = embedded

// Name stands for the shipped policy of the target at hand. Where no target is
// at hand, as in `train --from`, the name is "shipped:llvm" or "shipped:onnx".
const Name = "shipped"

// NameOf names a target's shipped policy wherever a policy's file can be named.
func NameOf(target string) string { return Name + ":" + target }

// Named returns the target whose shipped policy a name stands for.
func Named(name string) (target string, ok bool) { return strings.CutPrefix(name, Name+":") }

// Has reports whether this build holds a policy for a target.
func Has(target string) bool {
	_, err := fs.Stat(files, "policies/"+target+".safetensors")
	return err == nil
}

// File returns a shipped policy as a file. Its error is an input error.
func File(target string) ([]byte, error) {
	if target != LLVM && target != ONNX {
		return nil, fault.Inputf("%s: there is no such target; give %s or %s", NameOf(target), NameOf(LLVM), NameOf(ONNX))
	}
	data, err := fs.ReadFile(files, "policies/"+target+".safetensors")
	if err != nil {
		return nil, fault.Inputf("%s: this build of burnish has no such policy; give a file that `burnish train` wrote", NameOf(target))
	}
	return data, nil
}

// Card returns a shipped policy's model card, in Markdown, or "".
func Card(target string) string {
	text, _ := fs.ReadFile(files, "policies/"+target+".md")
	return string(text)
}

// Manifest says how a shipped policy is used and trained further. policies/README.md describes its keys.
type Manifest struct {
	Default  bool              `json:"default"`
	Export   json.RawMessage   `json:"export"`
	Steps    int               `json:"steps"`
	Settings map[string]string `json:"settings"`
	Evals    int               `json:"evals"`
}

// About returns a target's Manifest, which is zero if it has none.
func About(target string) (m Manifest) {
	if text, err := fs.ReadFile(files, "policies/"+target+".json"); err != nil || json.Unmarshal(text, &m) != nil {
		return Manifest{}
	}
	return m
}

// IsDefault reports whether a target has a shipped policy that has earned its place.
func IsDefault(target string) bool { return Has(target) && About(target).Default }

// Load is policy.Load, for which "shipped:TARGET" is a name too.
func Load(name string) (*policy.Policy, error) {
	target, ok := Named(name)
	if name == Name {
		return nil, fault.Inputf("%s: say which, %s or %s", name, NameOf(LLVM), NameOf(ONNX))
	} else if !ok {
		return policy.Load(name)
	}
	p, err := loadShipped(target)
	if err != nil {
		return nil, err
	}
	return p.Policy, nil
}
