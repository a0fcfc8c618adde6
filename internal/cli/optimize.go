package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/fault"
)

func (a *app) optimize() *cobra.Command {
	var o burnish.Options
	var policy string
	cmd := &cobra.Command{
		Use:   "optimize MODEL.onnx",
		Short: "Write a faster model that gives the same outputs",
		Long: `Search for a version of the model that ONNX Runtime runs faster, check that it
gives the same outputs, and write it. With no gain beyond noise, the output is
the original. MODEL may be zoo:NAME, a built-in model.

Ctrl-C writes the best checked result so far. A second Ctrl-C stops at once.`,
		Example: `  burnish optimize det.onnx --shape x=1x3x640x640 --report det.html
  burnish optimize det.onnx --save-recipe det.json
  burnish optimize retrained.onnx --recipe det.json`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if policy != "none" {
				return fault.Inputf("--policy %q: this version has no learned policies; give none, or leave the flag out", policy)
			}
			a.console.sayOnInterrupt("finishing with the best result so far; interrupt again to stop at once")
			o.Input, o.Progress = args[0], a.console.followRun(o.Evals)
			return a.printResult(burnish.Optimize(cmd.Context(), o))
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.Output, "output", "o", "", "the `FILE` to write (default NAME.opt.onnx)")
	measuringFlags(f, &o)
	f.Var((*budget)(&o.Budget), "budget", fmt.Sprintf("`TIME` for the whole run (default %.0fs)", burnish.DefaultBudget.Seconds()))
	f.Var((*counter)(&o.Evals), "evals", "stop the search after `N` candidates")
	f.StringVar(&o.Search, "search", "", "the search's `NAME`: greedy (default), backtracking or beam")
	f.StringVar(&policy, "policy", "none", "the learned `POLICY` that guides the search")
	f.StringVar(&o.Recipe, "recipe", "", "replay the moves in `FILE` in place of a search")
	f.StringVar(&o.SaveRecipe, "save-recipe", "", "write the result's moves to `FILE`")
	f.BoolVar(&o.ONNX.Portable, "portable", false, "leave out rules whose benefit depends on the hardware")
	f.StringSliceVar(&o.ONNX.SkipRules, "skip-rule", nil, "leave out a `RULE`; repeatable")
	f.StringArrayVar(&o.ONNX.Keep, "keep", nil, "keep a `TENSOR` in the graph; repeatable")
	f.BoolVar(&o.ONNX.KeepInputs, "keep-inputs", false, "do not freeze weights that are listed as inputs")
	f.Var((*positive)(&o.ONNX.MaxGrowth), "max-growth", "cap the output at `RATIO` times the input's size (default 2, or 8 MB more)")
	f.Bool("no-record", false, "keep no record of this run; none is kept yet")
	return cmd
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
	measuringFlags(f, &o)
	f.Var((*budget)(&o.Budget), "budget", "`TIME` for the whole run; more narrows the interval")
	return cmd
}

// measuringFlags adds the flags that optimize and compare share.
func measuringFlags(f *pflag.FlagSet, o *burnish.Options) {
	f.StringVar(&o.Report, "report", "", "write an HTML report to `FILE`")
	f.StringArrayVar(&o.ONNX.Shapes, "shape", nil, "an input's size, as `NAME=1x3x224x224`; repeat a name to time more sizes")
	f.StringVar(&o.ONNX.Inputs, "inputs", "", "verify on your own data too, from `FILE.npz`")
	f.Var((*positive)(&o.ONNX.Tolerance), "tolerance", "allowed difference, as a `SHARE` of an output's largest value (default 1e-3 in float32)")
	f.Uint64Var(&o.Seed, "seed", 0, "seed `N` of the random inputs")
	f.Var((*counter)(&o.ONNX.Threads), "threads", "run on `N` threads (default 1)")
	runtimeFlags(f, &o.ONNX)
}

func runtimeFlags(f *pflag.FlagSet, o *burnish.ONNXOptions) {
	f.StringVar(&o.Provider, "provider", "", "the execution provider's `NAME` (default cpu)")
	f.StringVar(&o.Library, "ort-lib", "", "`PATH` of ONNX Runtime's shared library or its folder")
	f.StringArrayVar(&o.CustomOps, "custom-ops", nil, "a shared `LIBRARY` of custom operators; repeatable")
}

// printResult prints a result, which may come with an error, and returns that error.
func (a *app) printResult(result *burnish.Result, err error) error {
	a.console.endBar()
	if result == nil {
		return err
	}
	if a.json {
		return cmp.Or(err, result.WriteJSON(a.stdout))
	}
	var summary strings.Builder
	err = cmp.Or(err, result.WriteSummary(&summary))
	headline, evidence, _ := strings.Cut(summary.String(), "\n")
	a.printf("%s\n%s", a.bold(headline), evidence)
	return err
}

// In Options a zero means the default, so the flag types below refuse a zero
// that the user typed.

// budget is a duration, or a bare number of seconds.
type budget time.Duration

func (b *budget) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d <= 0 {
		return errors.New("give a time such as 30s or 5m")
	}
	*b = budget(d)
	return nil
}

func (b *budget) String() string {
	return strconv.FormatFloat(time.Duration(*b).Seconds(), 'g', -1, 64)
}
func (*budget) Type() string { return "duration" }

type counter int

func (c *counter) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("give a whole number of at least 1")
	}
	*c = counter(n)
	return nil
}

func (c *counter) String() string { return strconv.Itoa(int(*c)) }
func (*counter) Type() string     { return "int" }

type positive float64

func (p *positive) Set(text string) error {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || v <= 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return errors.New("give a number above 0")
	}
	*p = positive(v)
	return nil
}

func (p *positive) String() string { return strconv.FormatFloat(float64(*p), 'g', -1, 64) }
func (*positive) Type() string     { return "float" }
