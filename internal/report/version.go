package report

import "github.com/burnish-rl/burnish/internal/version"

// Version is the version of burnish that evidence names.
func Version() string { return version.String() }
