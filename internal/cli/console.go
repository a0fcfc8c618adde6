package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
	"github.com/burnish-rl/burnish/internal/words"
)

// console is standard error: messages, and on a terminal one progress bar. It
// is safe for concurrent use.
type console struct {
	w        io.Writer
	terminal bool
	// events is set by --events, which puts lines of JSON in place of the bar.
	events bool

	mu       sync.Mutex
	progress *mpb.Progress
	bar      *mpb.Bar
	// endFrames stops those lines.
	endFrames func()
	// onInterrupt is what to say at the first Ctrl-C, or "".
	onInterrupt string
	// divert, if set, is told of each Ctrl-C, and reports whether it has dealt with it.
	divert latest[func() bool]
}

func newConsole(stderr *os.File) *console {
	return &console{w: stderr, terminal: term.IsTerminal(int(stderr.Fd())) && os.Getenv("TERM") != "dumb"}
}

// say prints one line, above the bar if there is one.
func (c *console) say(message string) { c.relay("burnish: " + words.Plain(message)) }

// relay prints the lines of another program, such as a compiler's messages.
func (c *console) relay(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.w
	if c.progress != nil {
		w = c.progress
	}
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		_, _ = fmt.Fprintln(w, words.Plain(colour.ReplaceAllString(line, "")))
	}
}

// colour matches the escape sequences that set the colour of text.
var colour = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// fail prints the message of an error: one line, unless it quotes a program that failed or lists rules.
func (c *console) fail(message string, err error) {
	_, lists := errors.AsType[*rulefile.RefusedError](err)
	if _, quotes := errors.AsType[*toolchain.ExitError](err); quotes || lists {
		c.relay("burnish: " + message)
	} else {
		c.say(message)
	}
}

func (c *console) sayOnInterrupt(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onInterrupt = message
}

func (c *console) interrupted() {
	c.mu.Lock()
	message := c.onInterrupt
	c.mu.Unlock()
	if c.terminal {
		_, _ = io.WriteString(c.w, "\r\x1b[K") // erases the terminal's echo, ^C
	}
	if message != "" {
		c.say(message)
	}
}

// frame is what the bar shows at one moment.
type frame struct {
	label, detail string
	done          float64 // from 0 to 1
}

// startBar shows a bar that asks for a frame at each refresh, so it moves
// while a long step reports nothing.
func (c *console) startBar(current func() frame) {
	if c.events {
		c.sendFrames(current)
		return
	}
	if !c.terminal {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	const steps, barWidth, labelWidth = 1000, 24, 16
	style := mpb.BarStyle().Lbound("").Rbound("").Filler("━").Tip("━").Padding("·").Build()
	fill := mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
		s.Total, s.Current = steps, int64(steps*min(current().done, 1))
		return style.Fill(w, s)
	})
	c.progress = mpb.New(mpb.WithOutput(c.w), mpb.WithWidth(barWidth))
	c.bar = c.progress.New(0, filler(fill),
		mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return current().label }, decor.WC{W: labelWidth, C: decor.DindentRight})),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return current().detail })))
}

// filler lets a function draw a bar.
type filler mpb.BarFillerFunc

func (f filler) Build() mpb.BarFiller { return mpb.BarFillerFunc(f) }

// endBar erases the bar, if there is one.
func (c *console) endBar() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endFrames != nil {
		c.endFrames()
	}
	if c.progress != nil {
		c.bar.Abort(true)
		c.progress.Wait()
		c.progress = nil
	}
}

// latest hands the newest value from the goroutine that works to the one that draws.
type latest[T any] struct {
	mu    sync.Mutex
	value T
}

func (l *latest[T]) set(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = value
}

func (l *latest[T]) get() T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value
}

// followRun starts the bar of an optimize or compare, and returns its Progress callback.
func (c *console) followRun(maxEvals int) func(burnish.Progress) {
	start := time.Now()
	state := &latest[burnish.Progress]{value: burnish.Progress{Stage: "loading"}}
	c.startBar(func() frame {
		p := state.get()
		p.Elapsed = time.Since(start)
		return runFrame(p, maxEvals)
	})
	return state.set
}

func runFrame(p burnish.Progress, maxEvals int) frame {
	f := frame{label: p.Stage, detail: fmt.Sprintf("%.0f s", p.Elapsed.Seconds())}
	if p.Budget > 0 {
		f.done = p.Elapsed.Seconds() / p.Budget.Seconds()
		f.detail = fmt.Sprintf("%.0f/%.0f s", p.Elapsed.Seconds(), p.Budget.Seconds())
	}
	if maxEvals > 0 {
		f.done = max(f.done, float64(p.Evals)/float64(maxEvals))
	}
	if p.Evals > 0 {
		f.detail += fmt.Sprintf(", %d tried, about %.2f×", p.Evals, p.Estimate)
	}
	return f
}

// followDownload starts the bar of a download, and returns its Progress callback.
func (c *console) followDownload() func(done, total int64) {
	tell := c.followStages()
	return func(done, total int64) { tell("downloading", done, total) }
}

// followStages is followDownload for work that has several stages.
func (c *console) followStages() func(stage string, done, total int64) {
	state := &latest[frame]{value: frame{label: "searching"}}
	c.startBar(state.get)
	return func(stage string, done, total int64) {
		f := frame{label: stage, detail: words.ByteSize(done)}
		if total > 0 {
			f.done = float64(done) / float64(total)
			f.detail += " of " + words.ByteSize(total)
		}
		state.set(f)
	}
}
