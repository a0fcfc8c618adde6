package passes

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
)

func TestActionsHaveCompilerGymsIndices(t *testing.T) {
	names := Names()
	if len(names) != 124 || len(slices.Compact(slices.Sorted(slices.Values(names)))) != 124 {
		t.Fatalf("there are %d names, or two are the same", len(names))
	}
	for i, want := range map[int]string{0: "-add-discriminators", 10: "-simplifycfg", 27: "-reg2mem", 53: "-instcombine", 103: "-mem2reg", 111: "-sroa", 123: "-mergereturn"} {
		if names[i] != want {
			t.Errorf("action %d is %s, not %s", i, names[i], want)
		}
	}
}

func all(t *testing.T, major int) (list []*Pass) {
	table := For(major)
	for _, name := range Names() {
		p, err := table.Find(name)
		if err != nil || (p.Pipeline == "") == (p.Gone == "") {
			t.Fatalf("%s on LLVM %d is %+v: %v", name, major, p, err)
		}
		list = append(list, p)
	}
	return list
}

func names(list []*Pass) (names []string) {
	for _, p := range list {
		names = append(names, p.Name)
	}
	return names
}

func TestEachVersionReadsTheOthersCommandLines(t *testing.T) {
	for writer := 14; writer <= 23; writer++ {
		want := slices.DeleteFunc(all(t, writer), func(p *Pass) bool { return p.Gone != "" })
		for _, reader := range []int{14, 22} {
			got, err := For(reader).Parse(CommandLine("/it's here/opt", all(t, writer)))
			if err != nil || !slices.Equal(names(got), names(want)) {
				t.Errorf("LLVM %d reads %d's line as %v: %v", reader, writer, names(got), err)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"opt -sroa -die -gvn input.bc -o output.bc": "-sroa -die -gvn",
		"opt  input.bc -o output.bc":                "",
		"sroa --gvn":                                "-sroa -gvn",
	} {
		if got, err := For(19).Parse(line); err != nil || strings.Join(names(got), " ") != want {
			t.Errorf("%q gives %v, %v", line, names(got), err)
		}
	}
	for line, want := range map[string]string{
		"opt -instcombin input.bc -o output.bc":  `the nearest is "-instcombine"`,
		"opt -passes=asan input.bc -o output.bc": `there is no pass "asan"`,
		"opt -Oz input.bc -o output.bc":          "is a baseline",
		"-passes='default<O3>'":                  "is a baseline",
		"opt -passes='function(gvn)":             "cannot be read",
	} {
		if _, err := For(19).Parse(line); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", line, err)
		}
	}
}
