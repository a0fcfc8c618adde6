package rulefile

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
)

// Options says how entries are verified.
type Options struct {
	// Library and Binary are those of ort.Options.
	Library, Binary string
	// Taken holds the names in use, each with the rest of its line if it has one.
	// An entry may repeat such a rule, but not give its name to another.
	Taken map[string]string
	// Afresh also verifies the rules that have passed before.
	Afresh bool
	// Progress, unless nil, is told how many entries are done.
	Progress func(done, total int)
}

// Verify gives each entry its Evidence or its Err. The error is no entry's fault.
func Verify(ctx context.Context, entries []Entry, o Options) (err error) {
	checkNames(entries, o.Taken)
	var runtime *ort.Runtime
	defer func() {
		if runtime != nil {
			err = errors.Join(err, runtime.Close())
		}
	}()
	for i := range entries {
		e := &entries[i]
		if e.Err != nil || !o.Afresh && recall(e.Law, &e.Evidence) {
			continue
		}
		if o.Progress != nil {
			o.Progress(i, len(entries))
		}
		if runtime == nil {
			if runtime, err = ort.Start(ctx, ort.Options{Library: o.Library, Binary: o.Binary}); err != nil {
				return err
			}
		}
		switch e.Evidence, err = rulecheck.Verify(ctx, runtime, e.Law); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, rulecheck.ErrRefused):
			e.Err = fmt.Errorf("rule %s: %w", e.Law.Name, err)
			forget(e.Law)
		case err != nil:
			return fmt.Errorf("%s: verifying rule %s: %w", e.Place(), e.Law.Name, err)
		default:
			remember(e.Law, e.Evidence)
		}
	}
	return nil
}

func body(law *rewrite.Law) string { return strings.TrimPrefix(law.String(), law.Name+": ") }

func checkNames(entries []Entry, taken map[string]string) {
	first := map[string]*Entry{}
	for i := range entries {
		e := &entries[i]
		if e.Law == nil {
			continue
		}
		name := e.Law.Name
		if line, shipped := taken[name]; shipped && line != body(e.Law) {
			e.Err = fmt.Errorf("rule %s: burnish already uses this name; choose another", name)
		} else if other := first[name]; other == nil {
			first[name] = e
		} else if body(other.Law) != body(e.Law) {
			e.Err = fmt.Errorf("rule %s: another rule has this name, at %s; choose another", name, other.Place())
		}
	}
}

// verdictPath is the file that says that a law has passed, whatever its name. It is empty when there is no cache.
func verdictPath(law *rewrite.Law) string {
	dir, err := home.Cache()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "rules", fmt.Sprintf("v%d-%x.json", rulecheck.Version, sha256.Sum256([]byte(body(law)))))
}

func recall(law *rewrite.Law, evidence *rulecheck.Evidence) bool {
	data, err := os.ReadFile(verdictPath(law))
	return err == nil && json.Unmarshal(data, evidence) == nil && evidence.RuntimeCases > 0
}

// remember ignores failure, which only costs the next run the same verification.
func remember(law *rewrite.Law, evidence rulecheck.Evidence) {
	path := verdictPath(law)
	if data, err := json.Marshal(evidence); err == nil && path != "" && os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		_ = atomicfile.WriteBytes(path, data)
	}
}

// forget drops a pass on another runtime. Most often there is none to remove.
func forget(law *rewrite.Law) { _ = os.Remove(verdictPath(law)) }
