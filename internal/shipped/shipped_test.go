package shipped

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/search"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// policyFile is a small policy that its seed tells from any other.
func policyFile(t *testing.T, seed uint64) []byte {
	spaces, err := model.NewSpaces(env.Space{Kind: env.KindDiscrete, N: 2}, env.Space{Kind: env.KindDiscrete, N: 2})
	check(t, err)
	actor, err := model.NewNetwork(spaces, model.DefaultArchitecture(spaces, model.Categorical), rand.New(rand.NewPCG(seed, 0)))
	check(t, err)
	file, err := (&policy.Policy{Algorithm: "bc", Seed: seed, Actor: actor, Scalers: model.NewScalers(spaces, model.ScaleLog)}).Encode()
	check(t, err)
	return file
}

// ship gives the test a binary of its own with a policy for LLVM, and an empty home.
func ship(t *testing.T, file []byte, manifest string) History {
	t.Setenv(home.Env, t.TempDir())
	files = fstest.MapFS{"policies/llvm.safetensors": {Data: file}, "policies/llvm.json": {Data: []byte(manifest)}}
	t.Cleanup(func() { files = embedded })
	h, err := ReadHistory(LLVM)
	check(t, err)
	check(t, os.MkdirAll(h.dir, 0o700))
	return h
}

// chosen expects the policy with a seed, or with 0 plain search, and no warning.
func chosen(t *testing.T, name string, seed uint64, origin string) {
	t.Helper()
	p, warning, err := Choose(LLVM, name, nil)
	if check(t, err); warning != "" || (p == nil) != (seed == 0) || p != nil && (p.Seed != seed || p.Origin != origin || p.Default != (name == "")) {
		t.Fatalf("--policy %q gives %+v and the warning %q, want seed %d from %q", name, p, warning, seed, origin)
	}
	if id := ID(LLVM, name); id != p.ID() {
		t.Fatalf("the ID of %q is %q, and its policy's is %q", name, id, p.ID())
	}
}

func TestAShippedPolicyIsTheDefaultOnlyIfItHasEarnedThat(t *testing.T) {
	ship(t, policyFile(t, 1), `{"default": false}`)
	chosen(t, "", 0, "")
	chosen(t, "shipped", 1, search.FromBinary)
	ship(t, policyFile(t, 1), `{"default": true}`)
	chosen(t, "", 1, search.FromBinary)
	chosen(t, "none", 0, "")

	if p, warning, err := Choose(ONNX, "", nil); p != nil || warning != "" || err != nil {
		t.Errorf("a target with no policy gives %v, %q, %v", p, warning, err)
	}
	if _, _, err := Choose(ONNX, "shipped", nil); !errors.Is(err, fault.ErrInput) {
		t.Errorf("naming a policy that is not there gives %v", err)
	}
}

func TestChangesAreUndoneInTurn(t *testing.T) {
	h := ship(t, policyFile(t, 1), `{"default": true}`)
	check(t, h.Adopt(policyFile(t, 2), time.Now(), ""))
	check(t, h.Adopt(policyFile(t, 3), time.Now(), ""))
	chosen(t, "", 3, search.FromLearn)
	chosen(t, "shipped", 1, search.FromBinary)
	check(t, h.Reset(time.Now()))
	chosen(t, "", 1, search.FromBinary)
	for _, seed := range []uint64{3, 2} {
		check(t, h.Undo())
		chosen(t, "", seed, search.FromLearn)
	}
	// A search that has just read the list must still find its file.
	last := h.Path()
	check(t, h.Undo())
	chosen(t, "", 1, search.FromBinary)
	_, err := os.Stat(last)
	check(t, err)

	for seed := range uint64(3 * mostChanges) {
		check(t, h.Adopt(policyFile(t, 10+seed), time.Now(), ""))
	}
	if kept, _ := filepath.Glob(filepath.Join(h.dir, "*.safetensors")); len(kept) != mostChanges+1 {
		t.Errorf("%d files are kept, want %d", len(kept), mostChanges+1)
	}
}

func TestADefaultThatCannotBeUsedMeansPlainSearch(t *testing.T) {
	whole := policyFile(t, 2)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-2]++
	for name, c := range map[string]struct {
		file, history []byte
		fits          Fits
		want          string
	}{
		"cut":             {file: whole[:len(whole)/2], want: "--undo"},
		"flipped":         {file: flipped, want: "checksum"},
		"newer":           {file: bytes.Replace(whole, []byte(`"version":"1"`), []byte(`"version":"9"`), 1), want: "newer burnish"},
		"unfit":           {file: whole, fits: func(*search.Policy) error { return errors.New("other actions") }, want: "other actions"},
		"damaged history": {history: []byte(`{"vers`), want: "is damaged"},
		"newer history":   {history: []byte(`{"version": 2}`), want: "newer burnish"},
		"file elsewhere":  {history: []byte(`{"version": 1, "changes": [{"file": "../x.safetensors"}]}`), want: "is damaged"},
		"file gone":       {history: []byte(`{"version": 1, "changes": [{"file": "0123456789abcdef.safetensors"}]}`), want: "no such file"},
	} {
		h := ship(t, policyFile(t, 1), `{"default": true}`)
		if c.file != nil {
			check(t, h.Adopt(c.file, time.Now(), ""))
		} else {
			check(t, os.WriteFile(filepath.Join(h.dir, historyName), c.history, 0o600))
		}
		if p, warning, err := Choose(LLVM, "", c.fits); p != nil || err != nil || !strings.Contains(warning, c.want) || strings.Contains(warning, "\n") {
			t.Errorf("%s: got %v, %v and the warning %q, want one line with %q", name, p, err, warning, c.want)
		}
	}

	ship(t, flipped, `{"default": true}`)
	if p, warning, err := Choose(LLVM, "", nil); p != nil || err != nil || warning == "" {
		t.Errorf("a damaged shipped policy gives %v, %q, %v", p, warning, err)
	}
	if _, _, err := Choose(LLVM, "shipped", nil); !errors.Is(err, fault.ErrInput) {
		t.Errorf("naming it gives %v, want an input error", err)
	}
	if p, warning := ChooseOrWarn(LLVM, "absent.safetensors", nil); p != nil || warning == "" {
		t.Errorf("a build's missing policy gives %v, %q", p, warning)
	}
}

func TestTheEmbeddedPoliciesAreWhole(t *testing.T) {
	for _, target := range Targets() {
		if !Has(target) {
			continue
		}
		_, err := Load(NameOf(target))
		check(t, err)
		if file, _ := File(target); len(file) >= 5e6 || Card(target) == "" {
			t.Errorf("%s has %d bytes and a card of %d", target, len(file), len(Card(target)))
		}
		text, err := fs.ReadFile(files, "policies/"+target+".json")
		check(t, err)
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		check(t, decoder.Decode(&Manifest{}))
	}
}

func TestAStoredHistoryIsStillInForce(t *testing.T) {
	h := ship(t, policyFile(t, 9), `{"default": true}`)
	check(t, os.CopyFS(h.dir, os.DirFS("../../testdata/formats/0.1.0/policy_history-v1")))
	for _, want := range []struct {
		seed uint64
		day  int
		why  string
	}{{2, 5, "sample 2"}, {9, 4, ""}, {1, 3, "sample 1"}} {
		h, err := ReadHistory(LLVM)
		check(t, err)
		p, warning, err := Choose(LLVM, "", nil)
		check(t, err)
		if now := h.Current(); p == nil || p.Seed != want.seed || now.Why != want.why || !now.At.Equal(time.Date(2026, 12, want.day, 9, 0, 0, 0, time.UTC)) {
			t.Fatalf("%+v gives %+v and %q, want %+v", now, p, warning, want)
		}
		check(t, h.Undo())
	}
}
