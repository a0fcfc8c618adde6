package cli

import (
	"encoding/json"
	"sync"
	"time"
)

// event is a line of standard error under --events, the hidden flag with which the
// Python package follows a command. The two ship together, so the form may change.
type event struct {
	Event string `json:"event"` // "progress" or "summary"
	Stage string `json:"stage,omitempty"`
	Text  string `json:"text,omitempty"`
	// Done is from 0 to 1.
	Done float64 `json:"done,omitempty"`
}

func (c *console) send(e event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = json.NewEncoder(c.w).Encode(e)
}

// sendFrames stands in for a bar. It writes even when nothing has changed, so that the
// command ends by SIGPIPE if its reader is killed.
func (c *console) sendFrames(current func() frame) {
	const interval = 200 * time.Millisecond
	ended := make(chan struct{})
	c.mu.Lock()
	c.endFrames = sync.OnceFunc(func() { close(ended) })
	c.mu.Unlock()
	go func() {
		for tick := time.Tick(interval); ; {
			f := current()
			c.send(event{Event: "progress", Stage: f.label, Text: f.detail, Done: min(f.done, 1)})
			select {
			case <-tick:
			case <-ended:
				return
			}
		}
	}()
}
