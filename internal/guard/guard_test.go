package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isDenial(err error) bool {
	_, is := errors.AsType[*Denial](err)
	return is
}

// fenced returns a remote guard and a replacer for IN, its allowed folder, and OUT, which is beside it.
func fenced(t *testing.T) (*Guard, *strings.Replacer) {
	in := filepath.Join(t.TempDir(), "allowed")
	out := in + "-not"
	for _, dir := range []string{in, out} {
		must(t, os.Mkdir(dir, 0o755))
		must(t, os.WriteFile(filepath.Join(dir, "a.c"), nil, 0o644))
	}
	must(t, os.Symlink(out, filepath.Join(in, "link")))
	must(t, os.Symlink(filepath.Join(out, "absent.c"), filepath.Join(in, "dangling.c")))
	g, err := New(Exceptions{Dirs: []string{in}})
	must(t, err)
	return g, strings.NewReplacer("IN", in, "OUT", out)
}

func TestWhichTasksARemoteClientMayName(t *testing.T) {
	g, paths := fenced(t)
	const builtin = "benchmark://builtin-v0/vm"
	for family, c := range map[Family]struct{ allowed, refused string }{
		LLVM: {
			"builtin-v0 builtin-v0/vm generator://csmith-v0/1 IN IN/a.c IN/absent/b.c file://IN/a.c " + builtin + "?flag=-DN=3&flag=-IIN&dir=IN",
			". a.c OUT OUT/a.c OUT/absent.c IN/../allowed-not/a.c IN/link IN/link/a.c IN/link/absent.c IN/link/../x.c IN/dangling.c " +
				"file:// file://OUT/a.c file://IN/%2e%2e/allowed-not/a.c file://OUT/compile_commands.json?file=IN/a.c file://IN/a.c?flag=-fplugin=x.so " +
				builtin + "?%66lag=@words " + builtin + "?flag=-O1&dir=OUT builtin-v0/vm?flag=-Xclang",
		},
		ONNX:    {"zoo:bert IN/m.onnx", "m.onnx OUT/m.onnx IN/link/m.onnx file://IN/m.onnx"},
		Closed:  {"goal-a", ""},
		Foreign: {"", "anything IN/a.c"},
	} {
		for task := range strings.FieldsSeq(paths.Replace(c.allowed)) {
			if _, err := g.Task("e", family, task); err != nil {
				t.Error(err)
			}
		}
		for task := range strings.FieldsSeq(paths.Replace(c.refused)) {
			if _, err := g.Task("e", family, task); !isDenial(err) {
				t.Errorf("%s: %v", task, err)
			}
		}
	}
	for task, allowed := range map[string]bool{
		"IN/m.onnx --shape x=1x3 --inputs IN/a.npz": true, "IN/m.onnx --inputs OUT/a.npz": false,
		"zoo:bert --inputs a.npz": false, "OUT/m.onnx --shape x=1": false, "zoo:bert --shape x=100000x100000": false,
	} {
		if _, err := g.Task("e", ONNX, paths.Replace(task)); allowed && err != nil || !allowed && !isDenial(err) {
			t.Errorf("%s: %v", task, err)
		}
	}
	for _, task := range []string{"benchmark://cbench-v1/../../x", "benchmark://../x", "other://x"} {
		if _, err := g.Program(task); !errors.Is(err, ErrUnknownTask) {
			t.Errorf("%s: %v", task, err)
		}
	}
	if name, _ := g.Program("builtin-v0/vm"); name != builtin {
		t.Errorf("a file of the name %s would be taken for the program", name)
	}
}

func TestWhichOptionsARemoteClientMaySet(t *testing.T) {
	g, paths := fenced(t)
	check := func(family Family, setting string) error {
		name, value, _ := strings.Cut(paths.Replace(setting), "=")
		entry := env.Entry{Options: []env.Option{{Name: name, Default: "default"}}}
		_, err := g.Options(entry, family, env.Options{name: value})
		return err
	}
	for family, c := range map[Family]struct{ allowed, refused []string }{
		LLVM: {
			[]string{"reward=none", "clang=default", "pass-limit=5s", "task=IN", "flags=-O2 -std=c++17 -DN=4 -DNDEBUG -Wall -fno-rtti -march=x86-64-v3 -IIN"},
			[]string{
				"clang=IN/a.c", "worker=x", "runnable=true", "link-flags=-lm", "args=x", "task=OUT", "pass-limit=9h", "keep-open=999", "an-option-of-tomorrow=1",
				"flags=-fplugin=x.so", "flags=-fpass-plugin=x.so", "flags=-Xclang -load", "flags=-mllvm", "flags=@words", "flags=--config=x", "flags=-B.",
				"flags=-Wl,-x", "flags=-Wp,-MD,x", "flags=-o x", "flags=-MF", "flags=-include", "flags=-IOUT", "flags=-I", "flags=-I.", "flags=-ftime-trace",
				"flags=-Dputs=system", "flags='-DN=1\nx'", "flags=-D", "flags=-march=../x", "flags=a.c",
			},
		},
		ONNX: {
			[]string{"alpha=1", "threads=1", "inputs=IN/x.npz", "shape=input1=8x3x224x224;y=2"},
			[]string{"worker=x", "inputs=OUT/x.npz", "threads=100000", "shape=y=1;x=99999x99999", "shape=x=99999,99999", "flags=-O1"},
		},
		Closed:  {[]string{"size=9"}, nil},
		Foreign: {[]string{"file=default"}, []string{"file=x", "reward=none", "task=x"}},
	} {
		for _, setting := range c.allowed {
			must(t, check(family, setting))
		}
		for _, setting := range c.refused {
			if err := check(family, setting); !isDenial(err) {
				t.Errorf("%s: %v", setting, err)
			}
		}
	}
}
