package cli

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/advice"
	"github.com/burnish-rl/burnish/internal/design"
	"github.com/burnish-rl/burnish/internal/design/prime"
	"github.com/burnish-rl/burnish/internal/fault"
)

// designFlags are those flags of design that do not go straight into the request.
type designFlags struct {
	minimize, maximize []string
	method             string
	alphas, betas      []float64
	steps              int
	thesis             bool
}

func (a *app) design() *cobra.Command {
	var q advice.Request
	var flags designFlags
	cmd := &cobra.Command{
		Use:   "design LOG... (--minimize COL | --maximize COL)",
		Short: "Propose the designs most worth trying next, from a log of old ones",
		Long: `Read a log with a row for each design that was tried: a CSV or TSV file, an export of
Optuna, Ray Tune or HyperMapper, or a Kernel Tuner cache. Infer its parameters and the
rows that failed, and propose new designs, each with a prediction and its chance of
being feasible. No simulator is run.

Without -o the proposals go to standard output: as a table on a terminal, and else as
CSV, with the summary on standard error.

With no log at hand, design sample makes one from ONNX models on an analytical model of
an accelerator.`,
		Example: `  burnish design log.csv --minimize latency -o next.csv --report next.html
  burnish design log.csv --minimize latency --limit 'area<=27' -n 8
  burnish design trials.csv --maximize value --candidates legal.csv
  burnish design gpus.csv --minimize time --context gpu=H100 --features gpus-specs.csv`,
		Args: logsOrVerb,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.settle(cmd.Flags(), &q); err != nil {
				return err
			}
			q.Logs, q.Propose.Progress = args, a.console.followDesign()
			result, err := q.Run(cmd.Context())
			a.console.endBar()
			if result == nil {
				return err
			}
			return cmp.Or(err, a.printDesigns(result))
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.StringArrayVar(&flags.minimize, "minimize", nil, "the column `COL` to lower")
		f.StringArrayVar(&flags.maximize, "maximize", nil, "the column `COL` to raise")
		f.StringArrayVar(&q.Read.Limits, "limit", nil, "a `LIMIT` such as 'area<=27' on a parameter or a logged result; repeatable")
		f.StringVar(&q.Read.Candidates, "candidates", "", "propose only designs that are rows of `FILE.csv`")
		f.StringArrayVar(&q.Read.Contexts, "context", nil, "design for the application or device `COL=VALUE`; several, or COL alone, give one design that serves them all; repeatable")
		f.StringVar(&q.Read.Features, "features", "", "describe the contexts, new ones too, by the numbers in `FILE.csv`")
		f.VarP((*counter)(&q.Propose.Count), "count", "n", "propose `N` designs (default 16)")
		f.StringVarP(&q.Output, "output", "o", "", "write the proposals to `FILE.csv`")
		f.StringVar(&q.Report, "report", "", reportUsage)
		f.StringVar(&flags.method, "method", "", "the method's `NAME`: ensemble (default) or prime")
		seedFlag(f, &q.Propose.Seed)
	}}, flagGroup{"Flags that override what is inferred", func(f *pflag.FlagSet) {
		f.Var((*columnList)(&q.Read.Params), "params", "the parameters are the columns `A,B,...`")
		f.Var((*columnList)(&q.Read.Ignore), "ignore", "the columns `A,B,...` are not parameters")
		f.StringArrayVar(&q.Read.Values, "values", nil, "all the values that a parameter may take, logged or not, in order, as `COL=A,B,C`; repeatable")
		f.StringVar(&q.Read.Feasible, "feasible", "", "the column `COL` says whether a design worked; COL=VALUE,VALUE names the values that mean yes")
		f.StringArrayVar(&q.Read.Failed, "failed", nil, "a `VALUE` of the objective that means a failure, such as 0, or none; repeatable")
		f.Lookup("failed").Annotations = map[string][]string{mayBeEmpty: nil}
		f.Var((*decimalMark)(&q.Read.Decimal), "decimal", "the decimal `MARK`: point or comma")
	}}, flagGroup{"Flags for --method prime", func(f *pflag.FlagSet) {
		f.Float64SliceVar(&flags.alphas, "alpha", nil, "choose the weight of mined negatives among `A,B,...`")
		f.Float64SliceVar(&flags.betas, "beta", nil, "choose the weight of infeasible designs among `A,B,...`")
		f.Var((*counter)(&flags.steps), "steps", "`N` gradient steps for each pair of weights (default by the log's size)")
		f.BoolVar(&flags.thesis, "thesis", false, "use the thesis's network, grid and step count, which take days on a CPU")
		f.Lookup("alpha").DefValue, f.Lookup("beta").DefValue = "", ""
	}})
	cmd.AddCommand(a.acceleratorCommands()...)
	return cmd
}

// logsOrVerb keeps a misspelt verb from being taken for a log.
func logsOrVerb(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && filepath.Ext(args[0]) == "" {
		near := fault.Suggestion(args[0], verbs(cmd))
		if _, err := os.Stat(args[0]); err != nil && near != "" {
			return fault.Inputf("%q is neither a file nor a command of design; %ssee `burnish design --help`", args[0], near)
		}
	}
	return arguments(1, math.MaxInt)(cmd, args)
}

func (d designFlags) settle(f *pflag.FlagSet, q *advice.Request) error {
	objectives := slices.Concat(d.minimize, d.maximize)
	if len(objectives) != 1 {
		return fault.Inputf("name one column to improve, with either --minimize COL or --maximize COL; bound others with --limit")
	}
	q.Read.Objective, q.Read.Maximize = objectives[0], d.maximize != nil
	if q.Output == "-" {
		q.Output = ""
	}
	methods := []string{string(design.Ensemble), string(design.Prime)}
	method := cmp.Or(strings.ToLower(d.method), methods[0])
	if !slices.Contains(methods, method) {
		return fault.Inputf("there is no method %q; %sgive %s", d.method, fault.Suggestion(method, methods), strings.Join(methods, " or "))
	}
	if q.Propose.Method = design.Method(method); q.Propose.Method != design.Prime {
		for _, name := range []string{"alpha", "beta", "steps", "thesis"} {
			if f.Changed(name) {
				return fault.Inputf("--%s is a setting of PRIME; add --method prime, or leave it out", name)
			}
		}
		return nil
	}
	c := prime.Default()
	if d.thesis {
		c = prime.Thesis()
	}
	if d.alphas != nil {
		c.Alphas = d.alphas
	}
	if d.betas != nil {
		c.Betas = d.betas
	}
	c.Steps = cmp.Or(d.steps, c.Steps)
	q.Propose.Prime = c
	return c.Check()
}

// printDesigns prints the summary, and the proposals unless a file has them.
func (a *app) printDesigns(r *advice.Advice) error {
	switch {
	case a.json || r.Output != "":
		return a.printEvidence(r)
	case a.width > 0:
		err := a.printEvidence(r)
		a.printf("\n")
		return cmp.Or(err, r.WriteProposals(a.stdout))
	}
	return cmp.Or(r.WriteSummary(a.console.w), r.WriteTable(a.stdout, ""))
}

// followDesign starts the bar of design, and returns its Progress callback.
func (c *console) followDesign() func(stage string, done, total int) {
	start := time.Now()
	state := &latest[frame]{value: frame{label: "reading"}}
	c.startBar(func() frame {
		f := state.get()
		f.detail = fmt.Sprintf("%.0f s", time.Since(start).Seconds())
		return f
	})
	return func(stage string, done, total int) {
		state.set(frame{label: stage, done: float64(done) / float64(max(total, 1))})
	}
}

// columnList is names between commas. Unlike in pflag's lists, a name may hold a bare quote, as in `die size (")`.
type columnList []string

func (l *columnList) Set(text string) error {
	if text == "" {
		return nil
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.LazyQuotes = true
	names, err := reader.Read()
	*l = append(*l, names...)
	return err
}

func (l *columnList) String() string { return strings.Join(*l, ",") }
func (*columnList) Type() string     { return "columns" }

// decimalMark is '.' or ',', and 0 until it is set.
type decimalMark byte

func (m *decimalMark) Set(text string) error {
	switch strings.ToLower(text) {
	case "point", "dot", ".":
		*m = '.'
	case "comma", ",":
		*m = ','
	default:
		return errors.New("give point or comma")
	}
	return nil
}

func (m *decimalMark) String() string {
	return map[decimalMark]string{'.': "point", ',': "comma"}[*m]
}
func (*decimalMark) Type() string { return "mark" }
