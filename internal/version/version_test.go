package version

import (
	"runtime/debug"
	"testing"
)

func TestOneCommitHasOneVersion(t *testing.T) {
	const hash, short = "0123456789abcdef0123456789abcdef01234567", "0123456789ab"
	const pseudo, untagged = "v0.0.0-20260102030405-" + short, "v" + Release + "+g" + short
	ours := func(version string) debug.Module { return debug.Module{Path: module, Version: version} }
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}}
	importer := debug.Module{Path: "example.com/tool", Version: "v3.0.0"}
	for name, c := range map[string]struct {
		info            debug.BuildInfo
		version, commit string
	}{
		"go install of a tag":       {debug.BuildInfo{Main: ours("v0.3.1")}, "v0.3.1", ""},
		"go install of a commit":    {debug.BuildInfo{Main: ours(pseudo)}, untagged, short},
		"a commit after a tag":      {debug.BuildInfo{Main: ours("v0.1.1-0.20260102030405-" + short)}, untagged, short},
		"go build at a tag":         {debug.BuildInfo{Main: ours("v0.3.1"), Settings: checkout}, "v0.3.1", hash},
		"go build at a commit":      {debug.BuildInfo{Main: ours(pseudo), Settings: checkout}, untagged, hash},
		"go build of a changed tag": {debug.BuildInfo{Main: ours("v0.3.1+dirty"), Settings: checkout}, untagged + ".dirty", hash},
		"go build without git":      {debug.BuildInfo{Main: ours("(devel)")}, "v" + Release + "+devel", ""},
		"imported": {
			debug.BuildInfo{Main: importer, Deps: []*debug.Module{{Path: module, Version: "v0.3.1"}}, Settings: checkout},
			"v0.3.1", "",
		},
		"imported from a folder": {
			debug.BuildInfo{Main: importer, Deps: []*debug.Module{{Path: module, Version: "v0.3.1", Replace: &debug.Module{Path: ".."}}}},
			"v" + Release + "+devel", "",
		},
	} {
		if version, commit := identify(&c.info); version != c.version || commit != c.commit {
			t.Errorf("%s: got %q and %q, want %q and %q", name, version, commit, c.version, c.commit)
		}
	}
}
