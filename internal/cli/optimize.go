package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/fault"
)

func (a *app) optimize() *cobra.Command {
	var o burnish.Options
	var noRecord, generated bool
	var remote *clusterFlags
	cmd := &cobra.Command{
		Use:   "optimize FILE... [flags] [-- COMPILER FLAGS]",
		Short: "Write a faster model, or a smaller object file",
		Long: `For an ONNX model, or zoo:NAME, search for a version that ONNX Runtime runs
faster, check that it gives the same outputs, and write it. With no gain beyond
noise, the output is the original.

For a C, C++, .ll or .bc file, search for an object with fewer stored bytes than
that of "clang FLAGS -Oz -c FILE", check its IR, symbols, sections and stack, and
write it. With no gain, the output is clang's. The code is run only by --check:
a shell command that finds the object in "$1" and exits with 0 if it is right.

Several files, or a build's compile_commands.json, make a batch. The budget is
then for each file, and -o, --recipe and --save-recipe name folders. For a
compile_commands.json, --save-recipe names the recipes file that "burnish cc"
replays. A file that fails is reported, and the others finish.

With --cluster, workers do the searches, and this machine builds and checks
what they find. The same command again takes up an interrupted run.

Ctrl-C writes the best checked result so far. A second Ctrl-C stops at once.`,
		Example: `  burnish optimize det.onnx --shape x=1x3x640x640 --report det.html
  burnish optimize det.onnx --save-recipe det.json
  burnish optimize retrained.onnx --recipe det.json
  burnish optimize lz4.c -o lz4.o -- --target=thumbv7em-none-eabi -Iinclude
  burnish optimize lz4.c --policy size.safetensors --evals 20
  burnish optimize lz4.c --check 'cc test.c "$1" -o test && ./test'
  burnish optimize src/*.c -o out --evals 50 -- -Iinclude
  burnish optimize build/compile_commands.json --save-recipe burnish.recipes.json
  burnish optimize build/compile_commands.json --cluster tls://buildhost:4222`,
		Args: func(cmd *cobra.Command, args []string) error {
			return arguments(1, math.MaxInt)(cmd, args[:ownArguments(cmd, args)])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("check") && strings.TrimSpace(o.LLVM.Check) == "" {
				return fault.Inputf(`--check is empty; give a command that tests the object in "$1", in single quotes`)
			}
			own := ownArguments(cmd, args)
			o.LLVM.Flags, o.Record, o.ONNX.NoGenerated = args[own:], !noRecord, !generated
			return a.optimizeInputs(cmd.Context(), args[:own], o, remote)
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.StringVarP(&o.Output, "output", "o", "", "the `FILE` to write, or for a batch the folder (default NAME.opt.onnx or NAME.opt.o)")
		f.Var((*budget)(&o.Budget), "budget", fmt.Sprintf("`TIME` for all work on one file (default %.0fs for a model, %.0fs for an object)",
			burnish.DefaultONNXBudget.Seconds(), burnish.DefaultLLVMBudget.Seconds()))
		f.Var((*counter)(&o.Evals), "evals", "stop the search after `N` candidates")
		f.StringVar(&o.Search, "search", "", "the search's `NAME`: greedy (default for a model), backtracking, beam, plan, or for an object staged (default), survey, which gathers records to learn from, or none, which builds only what the policy proposes")
		f.StringVar(&o.Policy, "policy", "", "let the trained policy in `FILE` order and prune the moves, or shipped, or none (default the one that \"burnish policy inspect\" names); --search plan needs a world model")
		f.StringVar(&o.Recipe, "recipe", "", "replay the moves in `FILE`, or for a batch in a folder, in place of a search")
		f.StringVar(&o.SaveRecipe, "save-recipe", "", "write the result's moves to `FILE`, or for several inputs to a folder")
		runFlags(f, &o)
		f.BoolVar(&noRecord, "no-record", false, "keep the moves that were tried out of the store of episodes")
	}}, flagGroup{"Flags for C, C++ and LLVM IR", func(f *pflag.FlagSet) {
		f.StringVar(&o.LLVM.Clang, "clang", "", clangUsage)
		f.StringVar(&o.LLVM.Check, "check", "", "test an object with a shell `COMMAND`, in which its path is \"$1\"")
		f.Var((*budget)(&o.LLVM.CheckTimeout), "check-timeout", "`TIME` after which one run of that command has failed (default 60s)")
		f.StringArrayVar(&o.LLVM.Exclude, "exclude", nil, "leave functions that match a `PATTERN`, such as '*_IRQHandler', as clang makes them; repeatable")
		f.Var((*allowance)(&o.LLVM.MaxStackGrowth), "max-stack-growth", "let the stack grow by at most `BYTES` below any entry point (default 64)")
		f.VarP((*counter)(&o.LLVM.Jobs), "jobs", "j", "run `N` compilers at once (default one for each core)")
	}}, flagGroup{"Flags for ONNX models", func(f *pflag.FlagSet) {
		measuringFlags(f, &o.ONNX)
		f.BoolVar(&o.ONNX.Portable, "portable", false, "leave out rules whose benefit depends on the hardware")
		f.StringArrayVar(&o.ONNX.Rules, "rules", nil, "verify your own rules in `FILE`, and let the search try them; repeatable")
		f.BoolVar(&generated, "generated", true, "try the generated rules; --generated=false leaves them out")
		f.StringSliceVar(&o.ONNX.SkipRules, "skip-rule", nil, "leave out a `RULE`; repeatable")
		f.StringArrayVar(&o.ONNX.Keep, "keep", nil, "keep a `TENSOR` in the graph; repeatable")
		f.BoolVar(&o.ONNX.KeepInputs, "keep-inputs", false, "do not freeze weights that are listed as inputs")
		f.Var((*positive)(&o.ONNX.MaxGrowth), "max-growth", "cap the output at `RATIO` times the input's size (default 2, or 8 MB more)")
	}})
	remote = addClusterFlags(cmd, "search on the workers of the cluster at `URL`")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			err = fmt.Errorf("%w; a compiler's flags go after --", err)
			if unknown.GetSpecifiedName() == "target" { // it is clang's, and no slip for --budget
				return fault.Inputf("%w", err)
			}
		}
		return cmd.Parent().FlagErrorFunc()(cmd, err)
	})
	return cmd
}

// ownArguments counts the arguments that are not the compiler's. The first is always
// the file, so that `optimize -- -file.c` works as it does for other programs.
func ownArguments(cmd *cobra.Command, args []string) int {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return min(max(dash, 1), len(args))
	}
	return len(args)
}

func (a *app) compare() *cobra.Command {
	var o burnish.Options
	cmd := &cobra.Command{
		Use:   "compare A.onnx B.onnx",
		Short: "Verify and time two models on this machine",
		Long: `Check that B gives the outputs that A gives, and time both. Run it on the
machine that you deploy to. The exit status is 1 when the models differ.`,
		Example: "  burnish compare det.onnx det.opt.onnx --shape x=1x3x640x640 --threads 4",
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Progress = a.console.followRun(0)
			result, err := burnish.Compare(cmd.Context(), args[0], args[1], o)
			if result != nil && errors.Is(err, burnish.ErrMismatch) {
				err = burnish.ErrMismatch // the result says how
			}
			return a.printResult(result, err)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	runFlags(f, &o)
	measuringFlags(f, &o.ONNX)
	f.Var((*budget)(&o.Budget), "budget", "`TIME` for the whole run; more narrows the interval")
	return cmd
}

// runFlags adds the flags that optimize and compare have for every target.
func runFlags(f *pflag.FlagSet, o *burnish.Options) {
	f.StringVar(&o.Report, "report", "", reportUsage)
	seedFlag(f, &o.Seed)
}

// measuringFlags adds the flags that say how a model is run.
func measuringFlags(f *pflag.FlagSet, o *burnish.ONNXOptions) {
	f.StringArrayVar(&o.Shapes, "shape", nil, "an input's size, as `NAME=1x3x224x224`; repeat a name to time more sizes")
	f.StringVar(&o.Inputs, "inputs", "", "verify on your own data too, from `FILE.npz`")
	f.Var((*positive)(&o.Tolerance), "tolerance", "allowed difference, as a `SHARE` of an output's largest value (default 1e-3 in float32)")
	f.Var((*counter)(&o.Threads), "threads", "run on `N` threads (default 1)")
	runtimeFlags(f, o)
}

func runtimeFlags(f *pflag.FlagSet, o *burnish.ONNXOptions) {
	f.StringVar(&o.Provider, "provider", "", "the execution provider's `NAME` (default cpu)")
	f.StringVar(&o.Library, "ort-lib", "", ortLibUsage)
	f.StringArrayVar(&o.CustomOps, "custom-ops", nil, "a shared `LIBRARY` of custom operators; repeatable")
}

// printResult prints a result, which may come with an error, and returns that error.
func (a *app) printResult(result *burnish.Result, err error) error {
	a.console.endBar()
	if result == nil {
		return err
	}
	a.console.relay(result.Warnings)
	return cmp.Or(err, a.printEvidence(result))
}
