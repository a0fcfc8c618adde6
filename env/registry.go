package env

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Entry is an environment that can be made by name.
type Entry struct {
	// Name is such as "onnx-v0". The number rises when scores stop being comparable.
	Name string `json:"name"`
	// Help is one line.
	Help    string   `json:"help"`
	Options []Option `json:"options,omitempty"`
	// StepLimit is for an environment whose episodes may never end: the number of
	// actions after which training and evaluation cut one short. Make does not apply it.
	StepLimit int `json:"step_limit,omitempty"`
	// New makes the environment, given a value for each of Options. It leaves
	// what is slow or may be missing, such as a compiler, to the first Reset.
	New func(context.Context, Options) (Env, error) `json:"-"`
}

// Option declares a setting of an Entry.
type Option struct {
	Name    string `json:"name"`
	Default string `json:"default"`
	Help    string `json:"help"`
}

// Options holds settings by name. They are text, as a command line, a request or
// a policy's metadata gives them. An error from a method matches burnish.ErrInput.
type Options map[string]string

// Int reads a whole number from low to high.
func (o Options) Int(name string, low, high int) (int, error) {
	n, err := strconv.Atoi(o[name])
	if err != nil || n < low || n > high {
		return 0, fault.Inputf("option %s=%q: give a whole number from %d to %d", name, o[name], low, high)
	}
	return n, nil
}

// Float reads a finite number.
func (o Options) Float(name string) (float64, error) {
	x, err := strconv.ParseFloat(o[name], 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fault.Inputf("option %s=%q: give a number", name, o[name])
	}
	return x, nil
}

// Bool reads true or false.
func (o Options) Bool(name string) (bool, error) {
	b, err := strconv.ParseBool(o[name])
	if err != nil {
		return false, fault.Inputf("option %s=%q: give true or false", name, o[name])
	}
	return b, nil
}

// Registry finds environments by name. Its zero value is empty, and it is safe
// for concurrent use. burnish.Make and burnish.Register use the program's own.
type Registry struct {
	mu      sync.Mutex
	entries map[string]Entry
}

// Register adds an entry. It fails if the name is taken.
func (r *Registry) Register(e Entry) error {
	if e.Name == "" || e.New == nil {
		return errors.New("an environment needs a Name and a New")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, taken := r.entries[e.Name]; taken {
		return fmt.Errorf("the environment %q is already registered", e.Name)
	}
	if r.entries == nil {
		r.entries = map[string]Entry{}
	}
	r.entries[e.Name] = e
	return nil
}

// Entries lists the entries by name.
func (r *Registry) Entries() []Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.entries), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
}

// Make makes the named environment, with defaults for the options left out. An
// unknown name or option matches burnish.ErrInput, and the error offers the nearest.
func (r *Registry) Make(ctx context.Context, name string, options Options) (Env, error) {
	r.mu.Lock()
	entry, found := r.entries[name]
	names := slices.Sorted(maps.Keys(r.entries))
	r.mu.Unlock()
	if !found {
		return nil, fault.Inputf("there is no environment %q; %s`burnish envs` lists them all", name, fault.Suggestion(name, names))
	}
	all, err := entry.complete(options)
	if err != nil {
		return nil, err
	}
	e, err := entry.New(ctx, all)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return e, nil
}

func (e Entry) complete(given Options) (Options, error) {
	all := make(Options, len(e.Options))
	var names []string
	for _, o := range e.Options {
		all[o.Name] = o.Default
		names = append(names, o.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := all[name]; !declared {
			return nil, fault.Inputf("%s has no option %q; %sit has %s", e.Name, name, fault.Suggestion(name, names), cmp.Or(strings.Join(names, ", "), "none"))
		}
		all[name] = given[name]
	}
	return all, nil
}
