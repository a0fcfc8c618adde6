package shipped

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/search"
)

// Fits returns an error for a policy that cannot guide the caller's search. A nil Fits takes any.
type Fits func(*search.Policy) error

// Choose returns the policy that --policy names: a file, "none" or "shipped". For an empty name it
// is the one that `burnish learn` adopted, or else the shipped one if that is the default. A nil
// policy means plain search.
//
// What is wrong with a policy that was named is an input error. What is wrong with a
// default one is a warning of one line, and the search is then a plain one.
func Choose(target, name string, fits Fits) (p *search.Policy, warning string, err error) {
	if name == "" {
		p, warning = ChooseOrWarn(target, name, fits)
		return p, warning, nil
	}
	p, err = source{name: spell(target, name)}.load(fits)
	return p, "", err
}

// ChooseOrWarn is Choose for a build, which no policy may fail: one that was named falls back too.
func ChooseOrWarn(target, name string, fits Fits) (p *search.Policy, warning string) {
	s, err := find(target, name)
	if err == nil {
		p, err = s.load(fits)
	}
	if p != nil {
		p.Default = name == ""
	}
	switch {
	case err == nil:
		return p, ""
	case s.learned:
		return nil, fmt.Sprintf("searching without what `burnish learn` learned: %v; `burnish learn --undo` goes back to what was used before", err)
	}
	return nil, fmt.Sprintf("searching without a policy: %v", err)
}

// ID tells apart the policies that a name can stand for, as the key of a cache must, and decodes
// none. It is empty for plain search, and for a policy that cannot be read.
func ID(target, name string) string {
	s, err := find(target, name)
	if err != nil || s.name == search.NoPolicy {
		return ""
	}
	var data []byte
	if own, ok := Named(s.name); ok {
		data, err = File(own)
	} else if isRegular(s.name) {
		data, err = os.ReadFile(s.name)
	}
	if err != nil || data == nil {
		return ""
	}
	return digestOf(data)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// source is a policy that has been chosen and not yet read.
type source struct {
	// name is a path, "shipped:TARGET" or "none".
	name    string
	learned bool
}

func spell(target, name string) string {
	if name == Name {
		return NameOf(target)
	}
	return name
}

func find(target, name string) (source, error) {
	if name != "" {
		return source{name: spell(target, name)}, nil
	}
	h, err := ReadHistory(target)
	switch {
	case err != nil:
		return source{learned: true}, err
	case h.Path() != "":
		return source{name: h.Path(), learned: true}, nil
	case IsDefault(target):
		return source{name: NameOf(target)}, nil
	}
	return source{name: search.NoPolicy}, nil
}

func (s source) load(fits Fits) (p *search.Policy, err error) {
	if target, ok := Named(s.name); ok {
		p, err = loadShipped(target)
	} else if p, err = search.LoadPolicy(s.name); p != nil && s.learned {
		p.Origin = search.FromLearn
	}
	if p != nil && fits != nil {
		err = fits(p)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func loadShipped(target string) (*search.Policy, error) {
	data, err := File(target)
	if err != nil {
		return nil, err
	}
	p, err := policy.Decode(data)
	if err != nil {
		return nil, fault.Inputf("%s: %w", NameOf(target), err)
	}
	return &search.Policy{Policy: p, Path: NameOf(target), Digest: digestOf(data), Origin: search.FromBinary}, nil
}
