package cli

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
)

func TestPanicIsOneLine(t *testing.T) {
	t.Setenv("GOTRACEBACK", "")
	var stderr strings.Builder
	a := &app{stdout: &output{}, console: &console{w: &stderr}}
	status := a.run(t.Context(), &cobra.Command{Run: func(*cobra.Command, []string) { panic(errors.New("a\nbug")) }}, []string{})
	if got := stderr.String(); status != exitFailed || strings.Count(got, "\n") != 1 || !strings.Contains(got, `internal error: a\nbug`) {
		t.Errorf("got status %d and %q", status, got)
	}
}

func TestBarFollowsTheNearerLimit(t *testing.T) {
	p := burnish.Progress{Stage: "searching", Elapsed: 15 * time.Second, Budget: time.Minute, Evals: 5, Estimate: 1.3}
	if got, want := runFrame(p, 0), (frame{"searching", "15/60 s, 5 tried, about 1.30×", 0.25}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := runFrame(p, 10).done; got != 0.5 {
		t.Errorf("after 5 of 10 candidates the bar is at %v", got)
	}
}
