package cc

import (
	"os"

	"github.com/burnish-rl/burnish/internal/cc/argv"
)

// On bare Arm and RISC-V, a search drops the frame pointer unless the user has asked for it.
// Bitcode looks the same either way, so compiles for LTO leave a note for the link.

const keepFrames = "-fno-omit-frame-pointer"

func asksForFrames(c *argv.Call) bool {
	return c.Last("-fomit-frame-pointer "+keepFrames) == keepFrames || c.Has("-mframe-chain* -mno-omit-leaf-frame-pointer")
}

func (c *call) noteFramePointer() {
	if c.LTO() == "full" && c.compiler.clang != nil {
		for _, source := range c.Sources() {
			c.store.put(asksForFrames(c.Call), frames, digest(c.project.root), digest(c.project.abs(source.Value())))
		}
	}
}

// framesAsked reports whether the link or any of the project's sources has asked for frame
// pointers, and whether any of those compiles has been seen at all.
func (c *call) framesAsked() (asked, seen bool) {
	entries, _ := os.ReadDir(c.store.path(frames, digest(c.project.root)))
	asked = asksForFrames(c.Call)
	for _, entry := range entries {
		var one bool
		if c.store.get(&one, frames, digest(c.project.root), entry.Name()) {
			asked, seen = asked || one, true
		}
	}
	return asked, seen
}
