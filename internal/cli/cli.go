// Package cli is burnish's command line: flags, progress, signals and exit
// codes. It decides nothing about models; the packages that it calls do.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/burnish-rl/burnish/internal/cc"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/words"
)

const (
	exitDone     = 0
	exitFailed   = 1
	exitBadInput = 2
)

// app is what the commands share.
type app struct {
	stdout  *output
	console *console
	styles  *lipgloss.Renderer
	width   int // of the terminal on standard output, or 0
	json    bool
	args    []string
}

// Main runs one command line and returns the exit status.
func Main(args []string) int {
	if rest, cxx, ok := cc.Invoked(os.Args[0], args); ok {
		return cc.Main(rest, cxx)
	}
	a := &app{stdout: &output{w: os.Stdout}, console: newConsole(os.Stderr), styles: lipgloss.NewRenderer(os.Stdout)}
	a.width, _, _ = term.GetSize(int(os.Stdout.Fd()))
	ctx, stop := watchSignals(a.console)
	defer stop()
	return a.run(ctx, a.root(), args)
}

func (a *app) run(ctx context.Context, root *cobra.Command, args []string) int {
	a.args = args
	root.SetArgs(args)
	err := strayCompile(args)
	if err == nil {
		err = guarded(func() error { return root.ExecuteContext(ctx) })
	}
	a.console.endBar()
	if err == nil && a.stdout.err != nil {
		err = fmt.Errorf("printing the result: %w", a.stdout.err)
	}
	if err == nil {
		return exitDone
	}
	status, message := exitFailed, err.Error()
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		message = "interrupted; nothing was written"
	} else if errors.Is(err, fault.ErrInput) {
		status = exitBadInput
	}
	if a.json && !a.stdout.used {
		a.printJSON(map[string]string{"error": message})
	}
	a.console.fail(message, err)
	return status
}

// guarded turns a panic into an error.
func guarded(run func() error) (err error) {
	switch cause := fault.Catch(func() { err = run() }).Cause.(type) {
	case nil:
		return err
	case interface{ Addr() uintptr }:
		return errors.New("a model file could no longer be read; do not overwrite it while burnish runs")
	default:
		return fmt.Errorf("internal error: %v; please report it, with the output of a run under GOTRACEBACK=single", cause)
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "burnish",
		Short: "Make ONNX models faster and C and C++ smaller, with the evidence",
		Example: `  burnish setup
  burnish optimize model.onnx --report report.html
  burnish compare model.onnx model.opt.onnx
  burnish optimize file.c -o file.o -- -Iinclude
  burnish learn
  burnish design log.csv --minimize latency -o next.csv
  burnish train ppo --env CartPole-v1 --steps 200000 -o cartpole.safetensors`,
		Version:       report.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          unknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },

		SuggestionsMinimumDistance: 2,
	}
	root.SetOut(a.stdout)
	root.SetVersionTemplate("burnish {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fault.Inputf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print exactly one JSON object")
	root.PersistentFlags().BoolVar(&a.console.events, "events", false, "")
	root.PersistentFlags().Lookup("events").Hidden = true
	cobra.EnableCommandSorting = false
	root.AddCommand(a.optimize(), a.compiler("cc", "clang"), a.compiler("c++", "clang++"), a.buildReport(), a.learn(), a.compare(), a.design(), a.rules(), a.zoo(), a.envs(), a.train(), a.eval(), a.collect(), a.diagnose(), a.policy(), a.playByHand(), a.llvm(), a.corpus(), a.dataset(), a.serve(), a.setup(), a.doctor(), a.version())
	return root
}

func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fault.Inputf("there is no command %q; did you mean `burnish %s`?", args[0], near[0])
	}
	return fault.Inputf("there is no command %q; see `burnish --help`", args[0])
}

// arguments accepts from least to most arguments, none of them empty.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := strings.Replace(cmd.UseLine(), " [flags]", "", 1)
		if len(args) > most {
			return fault.Inputf("unexpected argument %q; the form is `%s`", args[most], usage)
		}
		if len(args) < least || slices.Contains(args, "") {
			return fault.Inputf("an argument is missing; the form is `%s`", usage)
		}
		return nil
	}
}

// output remembers whether anything was printed and the first failure, so that
// commands print without checking.
type output struct {
	w    io.Writer
	used bool
	err  error
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.used = true; o.err == nil {
		n, o.err = o.w.Write(p)
	}
	return n, o.err
}

func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.stdout, format, args...) }

func (a *app) printJSON(value any) {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		a.stdout.err = err
	}
}

// evidence is the outcome of a command, for people and for programs.
type evidence interface {
	WriteSummary(io.Writer) error
	WriteJSON(io.Writer) error
}

func (a *app) printEvidence(e evidence) error {
	var summary strings.Builder
	err := e.WriteSummary(&summary)
	if a.console.events {
		a.console.send(event{Event: "summary", Text: summary.String()})
	}
	if a.json {
		return e.WriteJSON(a.stdout)
	}
	headline, rest, _ := strings.Cut(summary.String(), "\n")
	a.printf("%s\n%s", a.bold(headline), rest)
	return err
}

func (a *app) bold(text string) string { return a.styles.NewStyle().Bold(true).Render(text) }

// printTable aligns all columns but the last, which wraps on a terminal. The first row is the heading.
func (a *app) printTable(rows [][]string) {
	const gap, narrowest = 2, 30
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], lipgloss.Width(words.Plain(row[i]))+gap)
		}
	}
	for n, row := range rows {
		line := ""
		for i, width := range widths {
			line += a.styles.NewStyle().Width(width).Render(words.Plain(row[i]))
		}
		text, indent := words.Plain(row[last]), lipgloss.Width(line)
		if a.width-indent >= narrowest {
			text = strings.ReplaceAll(ansi.Wrap(text, a.width-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
		}
		if line += text; n == 0 {
			line = a.bold(line)
		}
		a.printf("%s\n", line)
	}
}
