package cli

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/version"
)

func versionLine() string {
	return fmt.Sprintf("burnish %s (%s, %s/%s)", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print burnish's version, and those of its file formats",
		Long: `Print the version and commit of burnish, the Go and the platform that it was built
for, and the newest version of each stored format that it reads.`,
		Example: "  burnish version --json",
		Args:    arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			formats := version.Formats()
			if a.json {
				a.printJSON(struct {
					Version string         `json:"version"`
					Commit  string         `json:"commit,omitempty"`
					Go      string         `json:"go"`
					OS      string         `json:"os"`
					Arch    string         `json:"arch"`
					Formats map[string]int `json:"formats"`
				}{version.String(), version.Commit(), runtime.Version(), runtime.GOOS, runtime.GOARCH, formats})
				return
			}
			a.printf("%s\n", versionLine())
			if commit := version.Commit(); commit != "" {
				a.printf("commit %s\n", commit)
			}
			rows := [][]string{{"FORMAT", "READS UP TO VERSION"}}
			for _, name := range slices.Sorted(maps.Keys(formats)) {
				rows = append(rows, []string{strings.ReplaceAll(name, "_", " "), fmt.Sprint(formats[name])})
			}
			a.printf("\n")
			a.printTable(rows)
		},
	}
}
