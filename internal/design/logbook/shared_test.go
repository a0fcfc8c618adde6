package logbook

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const sharedData = "../../../../shared/data/design"

type manifest struct {
	Tables map[string]struct {
		Parameters []string
		Objective  string
		Context    string   `json:"context_column"`
		Others     []string `json:"other_outputs"`
	}
	Tasks map[string]struct {
		Table string
		Train []struct{ File string }
	}
}

func sharedFile(t *testing.T, name string) string {
	path := filepath.Join(sharedData, name)
	if _, err := os.Stat(path); err != nil {
		t.Skip("../shared is not beside the project")
	}
	return path
}

// The real tables have results before the objective, after it, and with few values.
func TestPublishedTablesNeedOnlyTheObjective(t *testing.T) {
	text, err := os.ReadFile(sharedFile(t, "manifest.json"))
	var m manifest
	if err != nil || json.Unmarshal(text, &m) != nil || len(m.Tasks) == 0 {
		t.Fatalf("the manifest has no tasks: %v", err)
	}
	for _, task := range m.Tasks {
		table := m.Tables[task.Table]
		for _, split := range task.Train {
			log, err := Read([]string{sharedFile(t, split.File)}, Options{Objective: table.Objective})
			if err != nil {
				t.Fatal(err)
			}
			params := slices.DeleteFunc(paramNames(log), func(name string) bool { return name == table.Context })
			// The HLS tables come from a search, in which the pragmas of the loops move together.
			doubted := strings.HasPrefix(task.Table, "hls") && strings.Contains(strings.Join(log.Notes, ""), "may be")
			if doubted || !slices.Equal(params, table.Parameters) || !slices.Equal(resultNames(log), table.Others) {
				t.Errorf("%s: parameters %v, results %v, notes %q", split.File, params, resultNames(log), log.Notes)
			}
		}
	}
}

func TestExportsOfRealRuns(t *testing.T) {
	for file, want := range map[string]string{
		"optuna_trials.csv":                   "Optuna: 23 worked, 3 failed, 14 unfinished, 5 parameters",
		"kernel_tuner_cache.json":             "Kernel Tuner: 22 worked, 7 failed, 0 unfinished, 8 parameters",
		"kernel_tuner_cache_interrupted.json": "Kernel Tuner: 22 worked, 7 failed, 0 unfinished, 8 parameters",
	} {
		o := Options{Objective: "time"}
		if strings.HasPrefix(file, "optuna") {
			o.Objective = "value"
		}
		log, err := Read([]string{sharedFile(t, "formats/"+file)}, o)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s: %s, %d parameters", log.Format, tally(log), len(log.Data.Space.Params)); got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}
