package leaderboard

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
)

func readText(t *testing.T, text string) ([]Row, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "r.csv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	rows, err := ReadAll([]string{path})
	return unplaced(rows), err
}

func unplaced(rows []Row) []Row {
	for i := range rows {
		rows[i].File, rows[i].Line = "", 0
	}
	return rows
}

func TestStoredSample(t *testing.T) {
	want := []Row{
		{Benchmark: "benchmark://builtin-v0/crc", Reward: new(11.0 / 12), Walltime: 1.719719, CommandLine: CommandLine([]string{"-sroa", "-gvn"})},
		{Benchmark: "benchmark://builtin-v0/crc", CommandLine: CommandLine(nil)},
	}
	if got, err := ReadAll([]string{"../../testdata/formats/0.1.0/leaderboard-v1/results.csv"}); err != nil || !reflect.DeepEqual(unplaced(got), want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []Row{{Benchmark: "benchmark://cbench-v1/crc32", Reward: new(1.5), Walltime: 1.5, CommandLine: "-gvn -dce"}}
	for _, text := range []string{
		"benchmark://cbench-v1/crc32,1.5,1.5,-gvn\u00a0-dce",
		"# no header\nbenchmark://cBench-v1/crc32,1.5,1.5,'-gvn -dce\n",
		"\uFEFFCommand Line;Benchmark;wall_time;Reward\r\n-gvn -dce;benchmark://cbench-v1/crc32;1,5;1,5\r\n\r\n",
		",benchmark,reward,walltime,commandline,remark\n0,benchmark://cbench-v1/crc32,1.5,1.5,-gvn -dce,good\n",
	} {
		if got, err := readText(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	const header = "benchmark,reward,walltime,commandline\n"
	for text, want := range map[string]string{
		header:                   "has a header and no results",
		header + "a,high,0,-gvn": `row 2, column "reward": "high" is not a finite number`,
		header + "a,inf,0,-gvn":  `row 2, column "reward"`,
		header + "a,1,-1,-gvn":   `row 2, column "walltime": a time cannot be negative`,
		header + "\n,1,0,-gvn":   `row 3, column "benchmark": is empty`,
		header + "a,1":           `row 2, column "walltime": the row ends`,
		"benchmark,rewards,walltime,commandline\na,1,0,-gvn": `no column is named "reward"; the nearest is "rewards"`,
		"benchmark,Benchmark,commandline\na,a,-gvn":          "another column is the benchmark",
	} {
		if _, err := readText(t, text); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r.csv")
	want := []Row{{Benchmark: `=1+1,"a".c`, Reward: new(-0.25), CommandLine: "-gvn"}, {Benchmark: "b;c.c"}}
	for i, row := range want {
		if line, err := Append(path, row); err != nil || line != i+2 {
			t.Fatalf("got row %d, %v", line, err)
		}
	}
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), `"'=1+1,`) {
		t.Errorf("a spreadsheet would run %s", text)
	}
	if got, err := ReadAll([]string{path}); err != nil || !reflect.DeepEqual(unplaced(got), want) {
		t.Errorf("got %v, %v", got, err)
	}
}
