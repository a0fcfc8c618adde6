package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/manual"
)

// stuckAfter is how long a command may ignore Ctrl-C before another ends the session.
const stuckAfter = 5 * time.Second

func (a *app) playByHand() *cobra.Command {
	var where envFlags
	var first uint64
	cmd := &cobra.Command{
		Use:   "play ENV [TASK]",
		Short: "Step through an environment by hand",
		Long: `Take actions by name, undo them, look at observations and rewards, and try every
action. Type help for the commands. Tab completes, Ctrl-C stops a command, and
Ctrl-D leaves.

From a pipe or a file it runs one command on each line, and stops at an error.`,
		Example: `  burnish play llvm-ic-v0 builtin-v0/crc
  printf 'mem2reg\ngreedy\nsave best.bc\n' | burnish play llvm-ic-v0 src/a.c`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			where.Env, where.Tasks = args[0], append(args[1:], where.Tasks...)
			setup, err := where.setup()
			if err != nil {
				return err
			}
			out, screen := io.Writer(a.stdout), os.Stdout
			if a.json {
				out, screen = os.Stderr, os.Stderr
			}
			shell, err := manual.Open(cmd.Context(), setup, first, out)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, shell.Close()) }()
			if term.IsTerminal(int(os.Stdin.Fd())) {
				err = a.converse(cmd.Context(), shell, screen)
			} else {
				err = runScript(cmd.Context(), shell)
			}
			if cmd.Context().Err() != nil {
				return errors.New("interrupted")
			}
			if err == nil && a.json {
				a.printJSON(shell.Outcome())
			}
			return err
		},
	}
	group := where.group(false)
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		group.add(f)
		f.Lookup("episode-steps").Usage = "cut an episode short after `N` steps"
		seedFlag(f, &first)
	}})
	return cmd
}

// plainLines reads standard input as an editor or PowerShell may have saved it.
func plainLines() func() (string, error) {
	lines := bufio.NewScanner(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 16<<20)
	return func() (string, error) {
		if lines.Scan() {
			return lines.Text(), nil
		} else if lines.Err() != nil {
			return "", fault.Inputf("cannot be read: %w", lines.Err())
		}
		return "", io.EOF
	}
}

func runScript(ctx context.Context, shell *manual.Shell) error {
	for read, number := plainLines(), 1; !shell.Done(); number++ {
		line, err := untilDone(ctx, read)
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			err = shell.Do(ctx, line)
		}
		if err != nil {
			return fmt.Errorf("standard input: line %d: %w", number, err)
		}
	}
	return nil
}

// converse goes on after a command's error. The terminal is raw only while a line is
// being typed, so during a command Ctrl-C and Ctrl-Z are signals as usual.
func (a *app) converse(ctx context.Context, shell *manual.Shell, screen *os.File) error {
	read := lineEditor(shell, screen)
	a.console.say("type help for the commands; Tab completes, and Ctrl-D leaves")
	defer a.console.divert.set(nil)
	for !shell.Done() && ctx.Err() == nil {
		a.console.divert.set(func() bool { return true })
		line, err := read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		command, cancel := context.WithCancel(ctx)
		var asked time.Time
		a.console.divert.set(func() bool {
			if cancel(); asked.IsZero() {
				asked = time.Now()
			}
			return time.Since(asked) < stuckAfter
		})
		if err := shell.Do(command, line); err != nil && command.Err() != nil {
			a.console.interrupted()
			a.console.say("stopped; `stack` shows the steps that stand")
		} else if err != nil {
			a.console.fail(err.Error(), err)
		}
		cancel()
	}
	return nil
}

// lineEditor returns a function that prompts for a line, with editing where the screen allows it.
func lineEditor(shell *manual.Shell, screen *os.File) func(context.Context) (string, error) {
	if !term.IsTerminal(int(screen.Fd())) || os.Getenv("TERM") == "dumb" {
		read := plainLines()
		return func(ctx context.Context) (string, error) {
			_, _ = io.WriteString(os.Stderr, shell.Prompt())
			return untilDone(ctx, read)
		}
	}
	t, width := term.NewTerminal(keyboard{screen}, ""), 80
	t.AutoCompleteCallback = func(line string, at int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		start, words := shell.Complete(line[:at])
		whole := commonStart(words)
		if len(words) == 1 && !strings.HasSuffix(whole, "=") {
			whole += " "
		}
		if len(whole) > at-start {
			return line[:start] + whole + line[at:], start + len(whole), true
		}
		if len(words) > 1 {
			_, _ = fmt.Fprintln(t, inColumns(words, width))
		}
		return line, at, true
	}
	return func(ctx context.Context) (string, error) {
		before, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }() // it fails only if the terminal has gone
		if w, h, err := term.GetSize(int(screen.Fd())); err == nil && w > 0 {
			width, _ = w, t.SetSize(w, h)
		}
		t.SetPrompt(shell.Prompt())
		line, err := untilDone(ctx, t.ReadLine)
		if err != nil {
			_, _ = io.WriteString(screen, "\r\n")
		}
		return line, err
	}
}

func inColumns(words []string, width int) string {
	const gap = 2
	widest := len(slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })) + gap
	var lines []string
	for row := range slices.Chunk(words, max(width/widest, 1)) {
		line := ""
		for _, word := range row {
			line += fmt.Sprintf("%-*s", widest, word)
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return strings.Join(lines, "\n")
}

func commonStart(words []string) string {
	if len(words) == 0 {
		return ""
	}
	start := words[0]
	for _, word := range words {
		for !strings.HasPrefix(word, start) {
			start = start[:len(start)-1]
		}
	}
	return strings.ToValidUTF8(start, "")
}

// keyboard makes Ctrl-C clear the line, as Ctrl-E and Ctrl-U do. To term.Terminal it would be the end of the input.
type keyboard struct{ io.Writer }

func (keyboard) Read(p []byte) (int, error) {
	n, err := os.Stdin.Read(p[:len(p)/2])
	return copy(p, bytes.ReplaceAll(p[:n], []byte("\x03"), []byte("\x05\x15"))), err
}
