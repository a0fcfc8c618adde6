package store

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// writerEnv makes the test binary a process that records into that file until it is killed.
	writerEnv = "BURNISH_TEST_WRITER"
	// killEnv lengthens TestKilledWriters, as in BURNISH_KILL_TIME=1m.
	killEnv = "BURNISH_KILL_TIME"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(writerEnv); path != "" {
		recordForEver(path)
	}
	os.Exit(m.Run())
}

func treeOf(seed uint64) *Tree { return grow(seed, int(seed%40e3)) }

// recordForEver opens the store for each run, as burnish does, and reports each step on a line.
func recordForEver(path string) {
	for {
		run := Run{ID: NewID(), Started: time.Now(), Seed: rand.Uint64()}
		tree := encode(treeOf(run.Seed))
		_, err := fmt.Println("saving")
		if err != nil {
			os.Exit(1)
		}
		e, err := OpenEpisodes(path, time.Minute)
		if err == nil {
			err = e.Save(run, tree)
		}
		if err != nil {
			fmt.Println("failed", err)
			os.Exit(1)
		}
		fmt.Println("saved", run.ID)
		e.Close()
	}
}

// killOne starts a writer, kills it at a random moment, and returns the runs that it reported as saved.
func killOne(t *testing.T, path string) (saved []string, midway bool) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), writerEnv+"="+path), os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Error(err)
		return nil, false
	}
	// Counting lines, and not only time, lets writers get as far on a busy machine as on an idle one.
	for left := rand.N(6); lines.Scan(); left-- {
		if left == 0 {
			time.Sleep(rand.N(time.Millisecond << rand.N(6)))
			if err := cmd.Process.Kill(); err != nil {
				t.Error(err)
			}
		}
		word, rest, _ := strings.Cut(lines.Text(), " ")
		if midway = word == "saving"; word == "saved" {
			saved = append(saved, rest)
		} else if !midway {
			t.Error(lines.Text())
		}
	}
	_ = cmd.Wait() // it was killed
	return saved, midway
}

// Eight processes record at once and are killed at random, in the creation of a store too:
// every episode that one reported as saved is there, and every run that is there is whole.
func TestKilledWriters(t *testing.T) {
	const writers, killsEach = 8, 4
	var kills, midways, reported, episodes, unreported, stores int
	end := time.Now().Add(must(time.ParseDuration(cmp.Or(os.Getenv(killEnv), "1s"))))
	for dir := t.TempDir(); (time.Now().Before(end) || reported == 0) && !t.Failed(); stores++ {
		path := filepath.Join(dir, strconv.Itoa(stores), "episodes.db")
		var mu sync.Mutex
		var group sync.WaitGroup
		missing := map[string]bool{}
		for range writers {
			group.Go(func() {
				for range killsEach {
					saved, midway := killOne(t, path)
					mu.Lock()
					for _, id := range saved {
						missing[id] = true
					}
					if kills++; midway {
						midways++
					}
					mu.Unlock()
				}
			})
		}
		group.Wait()
		reported += len(missing)

		e := openStore(t, path)
		for _, run := range must(e.Runs()) {
			tree, err := e.Tree(run.ID)
			if err != nil || !reflect.DeepEqual(tree, treeOf(run.Seed)) {
				t.Fatalf("run %s is not whole: %v", run.ID, err)
			}
			if missing[run.ID] {
				episodes += len(Ends(tree.Nodes))
			} else {
				unreported++
			}
			delete(missing, run.ID)
		}
		var verdict string
		var vacuum int
		err := e.db.QueryRow("SELECT integrity_check, auto_vacuum FROM pragma_integrity_check, pragma_auto_vacuum").Scan(&verdict, &vacuum)
		if len(missing) > 0 || verdict != "ok" || vacuum != 1 {
			t.Errorf("%d saved runs are missing; integrity %q, auto_vacuum %d, %v", len(missing), verdict, vacuum, err)
		}
		e.Close()
		_ = os.RemoveAll(filepath.Dir(path)) // a long test would fill the disk
	}
	t.Logf("%d kills (%d while opening or saving) in %d new stores: all %d reported runs, with %d episodes, are whole, and so are %d that were saved just before a kill",
		kills, midways, stores, reported, episodes, unreported)
}
