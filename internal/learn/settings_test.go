package learn_test

import (
	"fmt"
	"testing"
)

func TestBadSettings(t *testing.T) {
	for _, bad := range [][3]string{
		{"gama", "1", `c51 has no setting "gama"; the nearest is "gamma"`},
		{"gamma", "1.5", `--gamma "1.5": give a number from 0 to 1`},
		{"gamma", "NaN", "give a number"},
		{"batch-size", "0", "give a whole number from 1 to 65536"},
		{"batch-size", "1.5", "give a whole number"},
		{"hidden", "64,,64", "such as 64,64"},
		{"activation", "gelu", "give one of relu, tanh"},
		{"v-min", "500", "--v-min 500 must be below --v-max"},
	} {
		refused(t, with(config("c51", sides(), 10, ""), bad[0], bad[1]), bad[2])
	}
}

func TestSettingsHaveOneSpelling(t *testing.T) {
	got := must(algorithms["dqn"]().Check(settings{"buffer-size": "1e6", "warm-up": "10_000", "hidden": " 8, 08", "gamma": ".90", "activation": "Tanh"}))
	if want := "map[activation:tanh buffer-size:1000000 gamma:0.9 hidden:8,8 warm-up:10000]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestDefaultsDependOnTheSpaces(t *testing.T) {
	for want, makeEnv := range map[string]maker{"false": counts(), "true": sides()} {
		if got := train(t, config("ppo", makeEnv, 1, "")).Settings["shared-encoder"]; got != want {
			t.Errorf("shared-encoder is %s, want %s", got, want)
		}
	}
}
