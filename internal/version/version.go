// Package version says which burnish this is. One commit has one version, whether it was built by
// `make dist`, `go install`, pip or `go build`. The package knows nothing else of the project.
package version

import (
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
)

// Release is the latest release, or the first while there is none. The tag of a release is "v" and this
// number. python/packaging/identity.py reads it from here.
const Release = "0.1.0"

const module = "github.com/burnish-rl/burnish"

// `make dist` and pip set these through the linker, since an sdist has no history to ask.
var stampedVersion, stampedCommit string

// Go names a commit that has no tag by its time and the start of its hash.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`)

var own = sync.OnceValues(func() (version, commit string) {
	if stampedVersion != "" {
		return stampedVersion, stampedCommit
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return identify(info)
})

// String is "v0.1.0" for a release, and "v0.1.0+g0123456789ab" for any other commit, with ".dirty"
// after it if files were changed. It is "v0.1.0+devel" if Go recorded no commit, as in tests.
// Without its "v" it is the version of the Python package.
func String() string {
	version, _ := own()
	return version
}

// Commit is the commit's hash or its first 12 digits, or "" if the build did not record it.
func Commit() string {
	_, commit := own()
	return commit
}

func identify(info *debug.BuildInfo) (version, commit string) {
	recorded := ""
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module && m.Replace == nil {
			recorded = m.Version
		}
	}
	for _, s := range info.Settings {
		// In a program that imports burnish, the revision is that program's.
		if s.Key == "vcs.revision" && info.Main.Path == module {
			commit = s.Value
		}
	}
	recorded, dirty := strings.CutSuffix(recorded, "+dirty")
	pseudo := pseudoVersion.FindStringSubmatch(recorded)
	if pseudo != nil && commit == "" {
		commit = pseudo[1]
	}
	switch {
	case strings.HasPrefix(recorded, "v") && pseudo == nil && !dirty:
		return recorded, commit
	case commit == "":
		return "v" + Release + "+devel", ""
	case dirty:
		return "v" + Release + "+g" + commit[:min(12, len(commit))] + ".dirty", commit
	}
	return "v" + Release + "+g" + commit[:min(12, len(commit))], commit
}
