package cli

import (
	"fmt"
	"time"

	"github.com/burnish-rl/burnish/internal/report"
)

// tally is the state of train, eval or collect.
type tally struct {
	done, total int
	unit        string
	// mean is a return, if known.
	mean  float64
	known bool
	// rate is in units a second, and zero until it has been measured.
	rate float64
}

func (t tally) String() string {
	text := fmt.Sprintf("%s of %s %s", report.Number(float64(t.done)), report.Number(float64(t.total)), t.unit)
	if t.known {
		text += ", return " + report.Number(t.mean)
	}
	if left := float64(t.total-t.done) / t.rate; t.rate > 0 && left >= 2 {
		if left < 120 {
			return fmt.Sprintf("%s, %.0f s left", text, left)
		}
		text += ", " + report.Elapsed(left) + " left"
	}
	return text
}

// followReturn starts the bar of train, eval or collect, and returns the function that moves it.
// Without a terminal that prints a line after two seconds, and then ever more rarely, down to one a minute.
func (c *console) followReturn(label string, total int, unit string) func(done int, mean float64, known bool) {
	state := &latest[*tally]{}
	c.startBar(func() frame {
		t := state.get()
		if t == nil {
			return frame{label: "starting"}
		}
		return frame{label: label, detail: t.String(), done: float64(t.done) / float64(total)}
	})
	// The rate counts from the first call, since a resumed run begins with steps that took no time.
	var began time.Time
	var first int
	pause, printed := 2*time.Second, time.Now()
	return func(done int, mean float64, known bool) {
		t, now := tally{done: done, total: total, unit: unit, mean: mean, known: known}, time.Now()
		if began.IsZero() {
			began, first = now, done
		} else if spent := now.Sub(began); spent > time.Second {
			t.rate = float64(done-first) / spent.Seconds()
		}
		state.set(&t)
		if !c.terminal && !c.events && done < total && now.Sub(printed) >= pause {
			c.say(t.String())
			pause, printed = min(pause*3/2, time.Minute), now
		}
	}
}
