package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/adapt"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/llvm/survey"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/internal/words"
)

// diagnosis is what doctor found.
type diagnosis struct {
	Version  string         `json:"version"`
	Cache    string         `json:"cache"`
	Store    storeState     `json:"store"`
	Policies []report.InUse `json:"policies"`
	Places   []ort.Place    `json:"places,omitempty"`
	Runtime  *ort.Info      `json:"runtime,omitempty"`
	LLVM     *survey.Report `json:"llvm,omitempty"`
	Ready    bool           `json:"ready"`
	Error    string         `json:"error,omitempty"`
}

func (a *app) doctor() *cobra.Command {
	var o burnish.ONNXOptions
	var clang string
	cmd := &cobra.Command{
		Use:   "doctor [onnx|llvm]",
		Short: "Say which ONNX Runtime and clang are used, or what to install",
		Long: `Look for ONNX Runtime, and for clang and its tools, and load the libraries.
The exit status is 0 when either is ready and neither is broken. With onnx or
llvm, only that one is checked.`,
		Example: `  burnish doctor
  burnish doctor llvm --clang clang-19`,
		Args:      arguments(0, 1),
		ValidArgs: []string{"onnx", "llvm"},
		RunE: func(cmd *cobra.Command, args []string) error {
			d := diagnosis{Version: version.String(), Policies: adapt.InUse()}
			d.Cache, _ = home.Cache()     // printed as none
			d.Store, _ = readStoreState() // no fault of it stops a run
			var err error
			switch only := strings.Join(args, ""); only {
			case "onnx":
				err = d.checkONNX(cmd.Context(), o)
			case "llvm":
				err = d.checkLLVM(cmd.Context(), clang)
			case "":
				err = eitherReady(d.checkONNX(cmd.Context(), o), d.checkLLVM(cmd.Context(), clang))
			default:
				return fault.Inputf("doctor cannot check %q; say onnx or llvm, or nothing for both", only)
			}
			if d.Ready = err == nil; err != nil {
				d.Error = err.Error()
			}
			a.printDiagnosis(d)
			return err
		},
	}
	runtimeFlags(cmd.Flags(), &o)
	cmd.Flags().StringVar(&clang, "clang", "", clangUsage)
	return cmd
}

// eitherReady forgives one target for being absent, but not for being broken.
func eitherReady(onnx, llvm error) error {
	noRuntime, noClang := errors.Is(onnx, ort.ErrNotFound), errors.Is(llvm, toolchain.ErrNoClang)
	switch {
	case noRuntime && noClang:
		return fault.Inputf("neither ONNX Runtime nor clang was found; run `burnish setup` for models, or `burnish setup llvm` for C and C++")
	case noRuntime:
		return llvm
	case noClang:
		return onnx
	}
	return cmp.Or(onnx, llvm)
}

func (d *diagnosis) checkONNX(ctx context.Context, o burnish.ONNXOptions) error {
	d.Places = ort.Survey(ctx, o.Library)
	r, err := ort.Start(ctx, ort.Options{Library: o.Library, Provider: o.Provider, CustomOps: o.CustomOps})
	if err != nil {
		return err
	}
	d.Runtime = new(r.Info())
	return r.Close()
}

func (d *diagnosis) checkLLVM(ctx context.Context, clang string) error {
	found, err := survey.Run(ctx, clang)
	d.LLVM = &found
	return err
}

func (a *app) printDiagnosis(d diagnosis) {
	if a.json {
		a.printJSON(d)
		return
	}
	a.printf("%s\n  cache: %s\n", versionLine(), words.Plain(cmp.Or(d.Cache, "none; set "+home.Env)))
	a.printf("  store: %s\n", d.Store)
	for _, u := range d.Policies {
		a.printf("  policy for %s\n", words.Plain(strings.Replace(u.Sentence(), "Models", "models", 1)))
	}
	if d.Places != nil {
		a.printRuntime(d.Places, d.Runtime)
	}
	if d.LLVM != nil {
		a.printCompiler(*d.LLVM)
	}
}

func (a *app) printRuntime(places []ort.Place, loaded *ort.Info) {
	rows := [][]string{{"ONNX RUNTIME", "STATE", "DETAIL"}}
	for _, p := range places {
		state, detail := "found", cmp.Or(p.Path, p.Problem)
		switch {
		case p.Path == "" && p.Where != "":
			state, detail = "none", p.Where+": "+p.Problem
		case p.Path == "":
			state = "none"
		case loaded != nil && p.Path == loaded.Library:
			state = "in use"
		}
		rows = append(rows, []string{string(p.Source), state, detail})
	}
	if loaded == nil {
		a.printVerdict(rows, "not ready for ONNX models", "`burnish setup` downloads a runtime")
		return
	}
	a.printVerdict(rows, "ready: ONNX Runtime "+loaded.Version+" loads",
		loaded.Build, "providers: "+strings.Join(loaded.Providers, ", "), "CPU: "+loaded.CPU)
}

func (a *app) printCompiler(r survey.Report) {
	rows := [][]string{{"LLVM", "STATE", "DETAIL"}}
	for _, tool := range r.Tools {
		state := "found"
		if tool.Path == "" {
			state = "none"
		} else if tool.Problem != "" {
			state = "broken"
		}
		rows = append(rows, []string{tool.Name, state, cmp.Or(tool.Problem, tool.Path)})
	}
	switch {
	case !r.Ready:
		a.printVerdict(rows, "not ready for C and C++")
	case r.Clang.Library == "":
		a.printVerdict(rows, "ready: clang "+r.Clang.Version+" runs, without libLLVM", r.Clang.Build, "target: "+r.Clang.Triple,
			"searches use only the driver's options, and the LLVM environments cannot start")
	default:
		a.printVerdict(rows, "ready: clang "+r.Clang.Version+" runs and its libLLVM loads", r.Clang.Build, "target: "+r.Clang.Triple)
	}
}

func (a *app) printVerdict(rows [][]string, verdict string, details ...string) {
	a.printf("\n")
	a.printTable(rows)
	a.printf("\n%s\n", a.bold(words.Plain(verdict)))
	for _, line := range details {
		a.printf("  %s\n", words.Plain(line))
	}
}
