package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
	"github.com/burnish-rl/burnish/internal/workload"
)

// acceleratorCommands are the verbs of design that use the analytical model.
func (a *app) acceleratorCommands() []*cobra.Command {
	return []*cobra.Command{a.designSample(), a.designEvaluate(), a.designFeatures()}
}

// workloadRun is the flags and the models that those verbs share.
type workloadRun struct {
	output string
	shapes []string
	area   positive
	models []*workload.Model
}

func (r *workloadRun) addFlags(cmd *cobra.Command, output, usage string, own func(*pflag.FlagSet)) {
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.StringVarP(&r.output, "output", "o", output, usage)
		f.StringArrayVar(&r.shapes, "shape", nil, "an input's size, as `NAME=1x3x224x224`; APPLICATION:NAME=... is for one model only; repeatable")
		own(f)
	}})
}

func (r *workloadRun) addArea(f *pflag.FlagSet) {
	r.area = accel.DefaultArea
	f.Var(&r.area, "area", "a design of more than `MM2` square millimetres is infeasible")
}

// load reads the models and says what they lack. The output may be none of them, and none of the other inputs.
func (r *workloadRun) load(ctx context.Context, c *console, sources []string, others ...string) (err error) {
	if r.models, err = workload.Load(ctx, sources, r.shapes); err != nil {
		return err
	}
	for _, m := range r.models {
		others = append(others, m.Files...)
	}
	if r.output != "" {
		if err := atomicfile.Check(r.output, others...); err != nil {
			return err
		}
	}
	for _, m := range r.models {
		for _, warning := range m.Warnings() {
			c.say(m.Source + ": " + warning)
		}
	}
	return nil
}

func (r *workloadRun) workloads() (all []*accel.Workload) {
	for _, m := range r.models {
		all = append(all, m.Workload)
	}
	return all
}

// write leaves the earlier file if the run was interrupted.
func (r *workloadRun) write(ctx context.Context, content func(io.Writer) error) error {
	if r.output == "" {
		return nil
	}
	return atomicfile.Write(r.output, func(w io.Writer) error { return cmp.Or(content(w), ctx.Err()) })
}

type applicationJSON struct {
	Application string             `json:"application"`
	Source      string             `json:"source"`
	Sizes       string             `json:"sizes"`
	SizesChosen bool               `json:"sizes_chosen"`
	Features    map[string]float64 `json:"features"`
	NotModelled map[string]int     `json:"not_modelled"`
	UnknownSize map[string]int     `json:"unknown_size"`
	Notes       []string           `json:"notes,omitempty"`
	*accel.Tally
}

func (r *workloadRun) applications() (all []applicationJSON) {
	for _, m := range r.models {
		features := map[string]float64{}
		for i, v := range m.Features() {
			features[accel.FeatureNames[i]] = v
		}
		all = append(all, applicationJSON{m.Name, m.Source, m.Sizes, m.Guessed, features, m.Skipped, m.Unsized, m.Notes, nil})
	}
	return all
}

func (a *app) designSample() *cobra.Command {
	var r workloadRun
	var draws uint64
	count := counter(4000)
	cmd := &cobra.Command{
		Use:   "sample MODEL...",
		Short: "Log random designs of an accelerator for ONNX models, from an analytical model",
		Long: `Draws designs of a systolic accelerator, and logs the area, the latency or the failure that an
analytical model gives each. A model is an ONNX file or zoo:NAME.`,
		Example: `  burnish design sample zoo:mobilenetv3 det.onnx --shape x=1x3x640x640 -o log.csv
  burnish design log.csv --minimize latency_ms -o next.csv
  burnish design evaluate next.csv zoo:mobilenetv3 det.onnx --shape x=1x3x640x640`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if count > accel.MaxSample {
				return fault.Inputf("-n is %d, and the most for one model is %d", count, accel.MaxSample)
			}
			if r.output == "" {
				return fault.Inputf("-o needs a file to write the log to")
			}
			ctx := cmd.Context()
			if err := r.load(ctx, a.console, args); err != nil {
				return err
			}
			tallies := make([]accel.Tally, len(r.models))
			rows := func(yield func(accel.Row) bool) {
				for i, m := range r.models {
					for row := range m.Sample(int(count), draws, float64(r.area)) {
						if tallies[i].Add(row.Result); ctx.Err() != nil || !yield(row) {
							return
						}
					}
				}
			}
			if err := r.write(ctx, func(w io.Writer) error { return accel.WriteLog(w, rows) }); err != nil {
				return err
			}
			a.printSample(&r, tallies)
			return nil
		},
	}
	r.addFlags(cmd, "designs.csv", "the CSV `FILE` to write", func(f *pflag.FlagSet) {
		r.addArea(f)
		f.VarP(&count, "count", "n", "draw `N` designs for each model, feasible or not")
		seedFlag(f, &draws)
	})
	return cmd
}

func (a *app) printSample(r *workloadRun, tallies []accel.Tally) {
	applications := r.applications()
	rows := [][]string{{"APPLICATION", "FEASIBLE", "BEST", "INFEASIBLE, BY CAUSE"}}
	for i, t := range tallies {
		applications[i].Tally = &tallies[i]
		var causes []string
		for _, cause := range slices.SortedFunc(maps.Keys(t.Failures), func(a, b accel.Failure) int {
			return cmp.Or(t.Failures[b]-t.Failures[a], cmp.Compare(a, b))
		}) {
			causes = append(causes, fmt.Sprintf("%s %s", words.Grouped(t.Failures[cause]), cause))
		}
		best := milliseconds(t.Best)
		if t.Feasible == 0 {
			best = "none"
			a.console.say(r.models[i].Source + ": no design is feasible; draw more with -n, or raise --area")
		}
		rows = append(rows, []string{r.models[i].Name, words.Grouped(t.Feasible), best, strings.Join(causes, ", ")})
	}
	if a.json {
		a.printJSON(map[string]any{"output": r.output, "area_limit_mm2": r.area, "applications": applications})
		return
	}
	a.printf("%s   %s for each application, by the analytical model, within %s mm²\n", words.Plain(r.output), words.Count(tallies[0].Rows, "design"), &r.area)
	a.printTable(rows)
}

func milliseconds(v float64) string { return strconv.FormatFloat(v, 'g', 4, 64) + " ms" }

func (a *app) designFeatures() *cobra.Command {
	var r workloadRun
	cmd := &cobra.Command{
		Use:   "features MODEL...",
		Short: "Describe ONNX models as the accelerator's log does, to design for one that it lacks",
		Example: `  burnish design features new.onnx -o new.csv
  burnish design log.csv --minimize latency_ms --context application=new --features new.csv`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := r.load(cmd.Context(), a.console, args); err != nil {
				return err
			}
			if err := r.write(cmd.Context(), func(w io.Writer) error { return accel.WriteFeatures(w, r.workloads()) }); err != nil {
				return err
			}
			if a.json {
				a.printJSON(map[string]any{"output": r.output, "applications": r.applications()})
				return nil
			}
			rows := [][]string{strings.Fields(strings.ToUpper("application " + strings.Join(accel.FeatureNames[:], " ")))}
			for _, m := range r.models {
				row := []string{m.Name}
				for _, v := range m.Features() {
					row = append(row, strconv.FormatFloat(v, 'f', -1, 64))
				}
				rows = append(rows, row)
			}
			a.printTable(rows)
			return nil
		},
	}
	r.addFlags(cmd, "", "write the features to a CSV `FILE` as well", func(*pflag.FlagSet) {})
	return cmd
}
