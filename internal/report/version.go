package report

import "runtime/debug"

const module = "github.com/burnish-rl/burnish"

// release is set by the linker when a Python wheel is built, to the wheel's version.
var release string

// Version is burnish's version as a wheel's build or the Go toolchain recorded it, or "devel".
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
