package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// evaluated is a design on a line of the user's table.
type evaluated struct {
	accel.Joint
	line int
}

func (a *app) designEvaluate() *cobra.Command {
	var r workloadRun
	cmd := &cobra.Command{
		Use:   "evaluate DESIGNS.csv MODEL...",
		Short: "Check designs of the accelerator on the analytical model",
		Long: `Evaluates each row of a table that has the accelerator's ten parameters, such as the proposals
of burnish design, on each model. Several models count by the geometric mean of their latencies.`,
		Example: "  burnish design evaluate next.csv zoo:mobilenetv3 -o log2.csv",
		Args:    arguments(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.HasPrefix(args[0], "zoo:") || strings.HasSuffix(strings.ToLower(args[0]), ".onnx") {
				return fault.Inputf("%s is a model; the table of designs comes first, as in `burnish design evaluate DESIGNS.csv MODEL...`", args[0])
			}
			designs, lines, err := accel.ReadDesigns(args[0])
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if err := r.load(ctx, a.console, args[1:], args[0]); err != nil {
				return err
			}
			workloads := r.workloads()
			var results []evaluated
			var rows []accel.Row
			for i, d := range designs {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				results = append(results, evaluated{accel.EvaluateAll(workloads, d, float64(r.area)), lines[i]})
				rows = append(rows, results[i].Joint...)
			}
			if err := r.write(ctx, func(w io.Writer) error { return accel.WriteLog(w, slices.Values(rows)) }); err != nil {
				return err
			}
			if a.json {
				a.printJSON(map[string]any{"output": r.output, "area_limit_mm2": r.area, "applications": r.applications(), "designs": designsJSON(results)})
			} else {
				a.printEvaluated(results)
			}
			return nil
		},
	}
	r.addFlags(cmd, "", "write the results to a CSV `FILE`, as sample does", r.addArea)
	return cmd
}

func designsJSON(results []evaluated) (designs []map[string]any) {
	for _, e := range results {
		parameters := map[string]int64{}
		for i, p := range accel.Parameters {
			parameters[p.Name] = e.Joint[0].Design[i]
		}
		var runs []map[string]any
		for _, row := range e.Joint {
			run := map[string]any{"application": row.Workload.Name, "feasible": row.Feasible()}
			if row.Feasible() {
				run["latency_ms"], run["cycles"], run["array_busy_cycles"] = row.Milliseconds(), row.Cycles, row.Busy
			} else {
				run["failure"], run["layer"] = row.Failure, row.Layer
			}
			runs = append(runs, run)
		}
		design := map[string]any{"row": e.line, "parameters": parameters, "area_mm2": e.Joint[0].Area, "feasible": e.Failed() == nil, "runs": runs}
		if e.Failed() == nil {
			design["latency_ms"] = e.Milliseconds()
		}
		designs = append(designs, design)
	}
	return designs
}

func (a *app) printEvaluated(results []evaluated) {
	const shown = 20
	slices.SortStableFunc(results, func(a, b evaluated) int { return cmp.Compare(a.Milliseconds(), b.Milliseconds()) })
	feasible := 0
	rows := [][]string{{"LINE", "AREA", "LATENCY", "WHERE THE TIME GOES"}}
	for i, e := range results {
		latency, remark := "infeasible", ""
		if failed := e.Failed(); failed != nil {
			remark = whyInfeasible(failed)
		} else {
			feasible++
			latency, remark = milliseconds(e.Milliseconds()), whereTimeGoes(e.Joint)
		}
		if i < shown {
			rows = append(rows, []string{strconv.Itoa(e.line), fmt.Sprintf("%.2f mm²", e.Joint[0].Area), latency, remark})
		}
	}
	headline := fmt.Sprintf("%s of %s designs are feasible on the analytical model", words.Grouped(feasible), words.Grouped(len(results)))
	if best := results[0]; feasible > 0 {
		var settings []string
		for i, p := range accel.Parameters {
			settings = append(settings, fmt.Sprintf("%s=%d", p.Name, best.Joint[0].Design[i]))
		}
		if headline += "; the best takes " + milliseconds(best.Milliseconds()); len(best.Joint) > 1 {
			headline += " in the geometric mean"
		}
		a.printf("%s\n  %s\n", a.bold(headline), strings.Join(settings, " "))
	} else {
		a.printf("%s\n", a.bold(headline))
	}
	if a.printTable(rows); len(results) > shown {
		a.printf("and %d more, which -o and --json give\n", len(results)-shown)
	}
}

func whyInfeasible(r *accel.Row) string {
	if r.Failure == accel.TooLarge {
		return "larger than --area"
	}
	return fmt.Sprintf("%s: layer %.60q does not fit the %s", r.Workload.Name, r.Layer, r.Failure)
}

// whereTimeGoes gives each workload's latency, or for a lone one what its layers waited for.
func whereTimeGoes(rows accel.Joint) string {
	var parts []string
	if len(rows) > 1 {
		for _, r := range rows {
			parts = append(parts, r.Workload.Name+" "+milliseconds(r.Milliseconds()))
		}
		return strings.Join(parts, ", ")
	}
	c, names := rows[0].Cycles, []string{"arrays", "vector units", "buses", "DRAM", "control"}
	for i, cycles := range []float64{c.Array, c.Vector, c.Bus, c.DRAM, c.Control} {
		if percent := math.Round(100 * cycles / c.Total()); percent > 0 {
			parts = append(parts, fmt.Sprintf("%.0f%% %s", percent, names[i]))
		}
	}
	return strings.Join(parts, ", ")
}
