package fault

import (
	"os"
	"runtime/debug"
)

// Debugging reports whether a developer has asked for Go's stack traces.
func Debugging() bool { return os.Getenv("GOTRACEBACK") != "" }

// Panic carries a panic from one goroutine to the one that waits for it. Cause is nil if there was none.
type Panic struct{ Cause any }

// Catch runs a function and returns its panic, unless Debugging. A memory fault counts
// as one: reading a mapped model faults if another program has truncated the file.
func Catch(run func()) (p Panic) {
	if !Debugging() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() { p.Cause = recover() }()
	}
	run()
	return p
}

// Resume raises the panic again, if there was one.
func (p Panic) Resume() {
	if p.Cause != nil {
		panic(p.Cause)
	}
}
