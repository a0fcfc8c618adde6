package cli

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/install"
	"github.com/burnish-rl/burnish/internal/report"
)

func (a *app) setup() *cobra.Command {
	var o install.Options
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Download ONNX Runtime",
		Long: `Download Microsoft's onnxruntime wheel from the package index that pip is
configured with, check its digest, and keep its library in the cache.
You do not need this if the active Python has onnxruntime.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.Progress = a.console.followDownload()
			installed, err := install.Install(cmd.Context(), o)
			a.console.endBar()
			if err != nil {
				return err
			}
			a.printInstalled(installed)
			if used, err := ort.Locate(cmd.Context(), ""); err == nil && used.Source != ort.SourceCache {
				a.console.say(used.Path + " comes first; to use the download, name it with --ort-lib")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Version, "ort-version", "", "the `RELEASE` to download (default "+install.Pinned+")")
	cmd.Flags().StringVar(&o.Index, "index-url", "", "the package index's `URL` (default pip's)")
	return cmd
}

func (a *app) printInstalled(r install.Result) {
	switch {
	case a.json:
		a.printJSON(r)
	case r.Cached:
		a.printf("ONNX Runtime %s is already installed\n  %s\n", r.Version, report.Plain(r.Library))
	default:
		a.printf("installed ONNX Runtime %s\n  %s\n", report.Plain(r.Version), report.Plain(r.Library))
		a.printf("  from %s, SHA-256 %s\n", report.Plain(r.Index), r.SHA256)
	}
}

// diagnosis is what doctor found.
type diagnosis struct {
	Version string      `json:"version"`
	Cache   string      `json:"cache"`
	Places  []ort.Place `json:"places"`
	Runtime *ort.Info   `json:"runtime,omitempty"`
	Ready   bool        `json:"ready"`
	Error   string      `json:"error,omitempty"`
}

func diagnose(ctx context.Context, o burnish.ONNXOptions) (diagnosis, error) {
	d := diagnosis{Version: report.Version(), Places: ort.Survey(ctx, o.Library)}
	d.Cache, _ = home.Cache() // the cache's place reports the same error
	r, err := ort.Start(ctx, ort.Options{Library: o.Library, Provider: o.Provider, CustomOps: o.CustomOps})
	if err != nil {
		d.Error = err.Error()
		return d, err
	}
	d.Runtime, d.Ready = new(r.Info()), true
	return d, r.Close()
}

func (a *app) doctor() *cobra.Command {
	var o burnish.ONNXOptions
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say which ONNX Runtime is used, or what to do",
		Long:  "Look for ONNX Runtime in each place and load it. The exit status is 0 when burnish is ready.",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := diagnose(cmd.Context(), o)
			if a.json {
				a.printJSON(d)
			} else {
				a.printDiagnosis(d)
			}
			return err
		},
	}
	runtimeFlags(cmd.Flags(), &o)
	return cmd
}

func (a *app) printDiagnosis(d diagnosis) {
	a.printf("%s\n\n", versionLine())
	rows := [][]string{{"PLACE", "STATE", "DETAIL"}}
	for _, p := range d.Places {
		state, detail := "found", cmp.Or(p.Path, p.Problem)
		switch {
		case p.Path == "" && p.Where != "":
			state, detail = "none", p.Where+": "+p.Problem
		case p.Path == "":
			state = "none"
		case d.Ready && p.Path == d.Runtime.Library:
			state = "in use"
		}
		rows = append(rows, []string{string(p.Source), state, detail})
	}
	a.printTable(rows)
	if a.printf("\n"); !d.Ready {
		return
	}
	a.printf("%s\n", a.bold("ready: ONNX Runtime "+report.Plain(d.Runtime.Version)+" loads"))
	for _, line := range []string{
		d.Runtime.Build,
		"providers: " + strings.Join(d.Runtime.Providers, ", "),
		"CPU: " + d.Runtime.CPU,
		"cache: " + cmp.Or(d.Cache, "none; set "+home.Env),
	} {
		a.printf("  %s\n", report.Plain(line))
	}
}

func versionLine() string {
	return "burnish " + report.Version() + " (" + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")"
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print burnish's version",
		Args:  arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			if a.json {
				a.printJSON(map[string]string{"version": report.Version(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH})
			} else {
				a.printf("%s\n", versionLine())
			}
		},
	}
}
