package proc

import (
	"strings"
	"sync"
)

const (
	tailBytes    = 16 << 10
	summaryBytes = 400
)

// tail keeps the end of what a worker prints.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

// summary returns the last words on one line, without the Go runtime's dump of
// registers and stacks.
func (t *tail) summary() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	for _, dump := range []string{"\nPC=", "\ngoroutine "} {
		text, _, _ = strings.Cut(text, dump)
	}
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[max(0, len(text)-summaryBytes):], "")
}
