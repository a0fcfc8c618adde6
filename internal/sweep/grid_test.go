package sweep

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
)

func TestHowAGridIsSpelt(t *testing.T) {
	cql, err := experiment.Algorithm("cql")
	if err != nil {
		t.Fatal(err)
	}
	for texts, want := range map[string]string{
		"alpha=0.10, 1e0 ,5":               "[{alpha [0.1 1 5]}]",
		"seed=1..3,9|seed=4":               "[{seed [1 2 3 9 4]}]",
		"seed=18446744073709551615":        "[{seed [18446744073709551615]}]",
		"--learning_rate=1e-3|steps=1e3,5": "[{learning-rate [0.001]} {steps [1000 5]}]",
		"hidden=64x64,256":                 "[{hidden [64,64 256]}]",
		"hidden=64,64/256,256":             "[{hidden [64,64 256,256]}]",
		"lagrange=true,0":                  "[{lagrange [true false]}]",
		"hidden=64,128":                    "write 64x128 for one, or 64/128 for several",
		"alpha=1,1.0":                      "1 is there twice",
		"alpha=1,":                         `--alpha "": give a number`,
		"alpha=-1":                         "give a number from 0",
		"alpha":                            "the values are missing",
		"alpah=1":                          `the nearest is "alpha"`,
		"seed=-1":                          "at least 0",
		"steps=0":                          "give a whole number from 1",
		"seed=5..1":                        "goes upwards",
		"seed=1..999999999999":             "at most 10,000",
		"seed=1..200|steps=1..200":         "more than 10,000 runs",
	} {
		axes, err := ParseAxes(cql, strings.Split(texts, "|"))
		got := fmt.Sprint(axes)
		if errors.Is(err, fault.ErrInput) {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s (%v), want %s", texts, got, err, want)
		}
	}
}

func TestEveryAlgorithmCanSweepEachSetting(t *testing.T) {
	for _, a := range experiment.Algorithms() {
		for _, s := range a.Settings {
			axes, err := ParseAxes(a, []string{s.Name + "=" + strings.ReplaceAll(s.Default, ",", "x")})
			if err != nil || expand(experiment.Train{}, axes)[0].Settings[s.Name] != s.Default {
				t.Errorf("%s --%s: %v, %v", a.Name, s.Name, axes, err)
			}
		}
	}
}
