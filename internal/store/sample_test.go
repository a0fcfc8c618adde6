package store

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/version"
)

func TestAStoredCacheStillAnswers(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("../../testdata/formats/0.1.0/measurement_cache-v1")))
	c := OpenCacheAt(filepath.Join(dir, "measurements.db"))
	defer c.Close()
	must(c.db.Exec("UPDATE measurements SET taken = ?", time.Now().Unix())) // or they would have expired
	for threads, want := range map[int]map[Key]float64{1: {{1}: 0.25, {2}: 3e-6}, 4: {{1}: 0.125}} {
		if got := c.Get(Scope{"a processor", "a build", "cpu", threads}, []Key{{1}, {2}, {3}}); !maps.Equal(got, want) {
			t.Errorf("on %d threads got %v, want %v", threads, got, want)
		}
	}
}

// A schema's version is the number of its steps.
func TestTheSchemasHaveTheirPublishedVersions(t *testing.T) {
	c := OpenCacheAt(filepath.Join(t.TempDir(), "measurements.db"))
	defer c.Close()
	var cache int
	must(0, c.db.QueryRow("PRAGMA user_version").Scan(&cache))
	if episodes := len(episodeSchema().steps); cache != version.MeasurementCache || episodes != version.EpisodeStore {
		t.Errorf("the cache has version %d and the store %d; say so in internal/version", cache, episodes)
	}
}
