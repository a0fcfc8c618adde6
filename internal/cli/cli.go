// Package cli is burnish's command line: flags, progress, signals and exit
// codes. It decides nothing about models; the packages that it calls do.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/burnish-rl/burnish/internal/cc"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/version"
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
	if (a.json || asksForJSON(args)) && !a.stdout.used {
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
		Example: `  burnish optimize model.onnx --report report.html
  burnish optimize file.c -o file.o -- -Iinclude
  make CC="burnish cc" && burnish report
  burnish design log.csv --minimize latency -o next.csv
  burnish train ppo --env CartPole-v1 --steps 200000 -o cartpole.safetensors`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noVerb,
		RunE:          a.listVerbs,

		PersistentPreRunE: checkCall,
	}
	root.SetOut(a.stdout)
	root.SetVersionTemplate(`{{if eq (.Flag "json").Value.String "true"}}{"version": {{printf "%q" .Version}}}{{else}}burnish {{.Version}}{{end}}` + "\n")
	root.SetFlagErrorFunc(explainFlag)
	root.SetUsageFunc(a.printUsage)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print exactly one JSON object")
	root.PersistentFlags().BoolVar(&a.console.events, "events", false, "")
	root.PersistentFlags().Lookup("events").Hidden = true
	cobra.EnableCommandSorting = false
	root.AddCommand(a.optimize(), a.compiler("cc", "clang"), a.compiler("c++", "clang++"), a.buildReport(), a.learn(), a.compare(), a.design(), a.rules(), a.zoo(), a.envs(), a.train(), a.eval(), a.collect(), a.diagnose(), a.policy(), a.playByHand(), a.llvm(), a.corpus(), a.dataset(), a.serve(), a.cluster(), a.worker(), a.setup(), a.doctor(), a.version(), a.completion())
	offerValues(root)
	return root
}
