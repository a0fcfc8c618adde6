package report

import "runtime/debug"

const module = "github.com/burnish-rl/burnish"

// Version is burnish's version as the Go toolchain recorded it, or "devel".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
