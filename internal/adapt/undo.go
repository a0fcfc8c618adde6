package adapt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/version"
)

// lock keeps other calls from changing a target's policy. A search never waits for it.
func lock(target string) (unlock func(), err error) {
	dir, err := shipped.Dir(target)
	if err != nil {
		return nil, err
	}
	err = os.MkdirAll(filepath.Dir(filepath.Dir(filepath.Dir(dir))), 0o755)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = atomicfile.Check(filepath.Join(dir, "lock"))
	}
	if err != nil {
		return nil, fault.Inputf("%s cannot be written, so nothing could be adopted; check its permissions, or set %s to another folder", dir, home.Env)
	}
	file := flock.New(filepath.Join(dir, "lock"))
	// On a file system without locks, each change is still whole.
	if free, err := file.TryLock(); err == nil && !free {
		return nil, fault.Inputf("another `burnish learn` is running; wait for it to end")
	}
	return func() { _ = file.Close() }, nil
}

// Undo takes back the latest change, to one target or with "" to either. With reset, it
// goes back to what burnish came with instead, for every target that has learned anything.
func Undo(target string, reset, dryRun bool) (*report.Undone, error) {
	targets := shipped.Targets()
	if target != "" && !slices.Contains(targets, target) {
		return nil, fault.Inputf("--target %q: say onnx or llvm", target)
	} else if target != "" {
		targets = []string{target}
	}
	var chosen []string
	var latest time.Time
	for _, target := range targets {
		h, err := shipped.ReadHistory(target)
		at := h.Current().At
		if errors.Is(err, shipped.ErrDamaged) { // its warning has sent the user here
			at = time.Now()
		} else if err != nil {
			return nil, err
		} else if len(h.Changes) == 0 || reset && h.Path() == "" {
			continue
		}
		if reset {
			chosen = append(chosen, target)
		} else if chosen == nil || !at.Before(latest) {
			chosen, latest = []string{target}, at
		}
	}
	r := &report.Undone{Command: "learn", Version: version.String(), DryRun: dryRun, Targets: []report.InUse{}}
	for _, target := range chosen {
		now, err := goBack(target, reset, dryRun)
		if err != nil && len(r.Targets) > 0 {
			return nil, fmt.Errorf("%s is reset, but: %s", r.Targets[0].Target, err.Error())
		} else if err != nil {
			return nil, err
		}
		r.Targets = append(r.Targets, now)
	}
	return r, nil
}

func goBack(target string, reset, dryRun bool) (report.InUse, error) {
	if !dryRun {
		unlock, err := lock(target)
		if err != nil {
			return report.InUse{}, err
		}
		defer unlock()
	}
	h, err := shipped.ReadHistory(target) // again, now that it cannot change
	if err != nil && !errors.Is(err, shipped.ErrDamaged) {
		return report.InUse{}, err
	}
	switch err = nil; {
	case dryRun && reset:
		h.Changes = nil
	case dryRun:
		h.Changes = h.Changes[:max(len(h.Changes)-1, 0)]
	case reset:
		err = h.Reset(time.Now().UTC())
	default:
		err = h.Undo()
	}
	return inUse(target, h), err
}

func inUse(target string, h shipped.History) report.InUse {
	u := report.InUse{Target: target, Origin: "none", Shipped: shipped.Has(target)}
	if change := h.Current(); h.Path() != "" {
		u.Origin, u.Policy, u.Adopted, u.Why = search.FromLearn, h.Path(), change.At, change.Why
	} else if shipped.IsDefault(target) {
		u.Origin, u.Policy = search.FromBinary, shipped.NameOf(target)
	}
	return u
}

// InUse says for each target which policy a search would use, if it were given none.
func InUse() (all []report.InUse) {
	for _, target := range shipped.Targets() {
		h, _ := shipped.ReadHistory(target) // the warning tells
		u := inUse(target, h)
		if _, u.Warning = shipped.ChooseOrWarn(target, "", fitting(kindOf(target, Options{}))); u.Warning != "" {
			u = report.InUse{Target: target, Origin: "none", Shipped: u.Shipped, Warning: u.Warning}
		}
		all = append(all, u)
	}
	return all
}
