package cc

import "github.com/burnish-rl/burnish/internal/record"

// noRecordFlag is the one word of a command line that is burnish's. No compiler has it.
const noRecordFlag = "--no-record"

// unrecorded is the name under which a build remembers that the store has failed it.
const unrecorded = "unrecorded"

// recording asks for a search to be put in the store of episodes, or is nil.
func (u *unit) recording() *record.Run {
	if !u.settings.Record {
		return nil
	}
	run := &record.Run{Command: "cc", Hasty: u.build.Asked(unrecorded)}
	if u.options.WholeProgram { // the merged module is a temporary file
		run.Name = u.record.Output
	}
	return run
}

// warnIfUnrecorded speaks once in a build.
func (u *unit) warnIfUnrecorded(saved record.Saved) {
	if saved.Warning != "" && u.build.First(unrecorded) {
		u.warn("%s", saved.Warning)
	}
}
