package settings

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

func TestStoredSettingsAreStillRead(t *testing.T) {
	for _, k := range new(Settings).keys() {
		t.Setenv(k.env(), "")
	}
	base, err := filepath.Abs("../../../testdata/formats/0.1.0/build_settings-v1")
	if err != nil {
		t.Fatal(err)
	}
	in := func(name string) string { return filepath.Join(base, name) }
	got, err := Load(in(FileName), "/elsewhere")
	if err != nil {
		t.Fatal(err)
	}
	want := &Settings{
		File: in(FileName), Base: base, Root: in("src"), Compiler: "clang-19", NoSearch: true, Policy: "shipped",
		Budget: 20 * time.Second, LinkBudget: 3 * time.Minute, BuildBudget: 5 * time.Minute, Evals: 40, Seed: 7, Jobs: 3,
		Levels: []string{"z", "2"}, ExcludeFiles: []string{"drivers/flash.c", "crypto/"}, ExcludeFunctions: []string{"*_IRQHandler"},
		StackGrowth: new(32), Check: `sh test.sh "$1"`, Recipes: in("burnish.recipes.json"), Locked: true, Variant: "board-a",
		Maps: []string{in("firmware.map")},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
