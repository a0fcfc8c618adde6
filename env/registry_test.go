package env_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

func TestRegistry(t *testing.T) {
	var r env.Registry
	var got env.Options
	entry := env.Entry{
		Name:    "Corridor-v0",
		Options: []env.Option{{Name: "length", Default: "6"}, {Name: "slip", Default: "0.5"}, {Name: "walls", Default: "true"}},
		New: func(_ context.Context, o env.Options) (env.Env, error) {
			got = o
			_, lengthErr := o.Int("length", 2, 9)
			_, slipErr := o.Float("slip")
			_, wallsErr := o.Bool("walls")
			return newCorridor(), errors.Join(lengthErr, slipErr, wallsErr)
		},
	}
	if err := errors.Join(r.Register(entry), r.Register(env.Entry{Name: "A-v0", New: entry.New})); err != nil {
		t.Fatal(err)
	}
	if r.Register(entry) == nil || r.Register(env.Entry{Name: "b"}) == nil {
		t.Error("a second entry of one name, or one with no New, was accepted")
	}
	if entries := r.Entries(); len(entries) != 2 || entries[0].Name != "A-v0" {
		t.Errorf("entries: %v", entries)
	}
	given := env.Options{"length": "9"}
	if _, err := r.Make(t.Context(), "Corridor-v0", given); err != nil || len(given) != 1 || !maps.Equal(got, env.Options{"length": "9", "slip": "0.5", "walls": "true"}) {
		t.Errorf("New got %v of %v: %v", got, given, err)
	}
	for _, c := range []struct{ name, option, value, want string }{
		{"corridor-v1", "length", "6", `no environment "corridor-v1"; the nearest is "Corridor-v0"`},
		{"pendulum", "length", "6", "no environment \"pendulum\"; `burnish envs`"},
		{"Corridor-v0", "lenght", "6", `no option "lenght"; the nearest is "length"; it has length, slip, walls`},
		{"A-v0", "length", "6", "it has none"},
		{"Corridor-v0", "length", "10", `Corridor-v0: option length="10": give a whole number from 2 to 9`},
		{"Corridor-v0", "slip", "NaN", "give a number"},
		{"Corridor-v0", "walls", "yes", "give true or false"},
	} {
		e, err := r.Make(t.Context(), c.name, env.Options{c.option: c.value})
		if e != nil || !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
