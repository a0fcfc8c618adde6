package cli

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func completingApp(out io.Writer) *app {
	return &app{stdout: &output{w: out}, console: newConsole(os.Stderr), styles: lipgloss.NewRenderer(io.Discard)}
}

// completed returns the words for a line's last word, without descriptions, and then cobra's directive.
func completed(t *testing.T, line string) []string {
	t.Helper()
	var out bytes.Buffer
	a := completingApp(&out)
	root := a.root()
	root.SetErr(io.Discard)
	if status := a.run(t.Context(), root, append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(line, " ")...)); status != exitDone {
		t.Fatalf("%q: exit status %d", line, status)
	}
	return strings.Fields(out.String())
}

func TestCompletionOffersValues(t *testing.T) {
	// With nothing on the PATH and no runtime, nothing can have been started to find them.
	home := t.TempDir()
	for _, name := range []string{"PATH", "BURNISH_HOME", "BURNISH_ORT_LIB"} {
		t.Setenv(name, home)
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile("shipped-2.safetensors", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	const anyFile, words, unfinished, files, folders = ":0", ":4", ":6", ":8", ":16"
	for line, want := range map[string][]string{
		"comple":                                        {"completion", words},
		"completion z":                                  {"zsh", words},
		"train pp":                                      {"ppo", words},
		"train ppo --env CartP":                         {"CartPole-v1", words},
		"train ppo --env onnx-v0 --option locat":        {"locations=", unfinished},
		"collect onnx-v0 --option locat":                {"locations=", unfinished},
		"collect CartPole-v1 --output ":                 {folders},
		"train ppo --steps ":                            {words},
		"optimize ":                                     {"onnx", "c", "cc", "cpp", "cxx", "ll", "bc", "json", files},
		"optimize zoo:shuffle":                          {"zoo:shufflenetv2", words},
		"optimize a.onnx --search b":                    {"backtracking", "beam", words},
		"optimize a.onnx --policy n":                    {"none", words},
		"optimize a.onnx --policy ship":                 {"safetensors", files},
		"optimize a.onnx --inputs ":                     {"npz", files},
		"optimize a.onnx --output ":                     {anyFile},
		"optimize a.onnx --skip-rule fold-scale-into-w": {"fold-scale-into-weights", words},
		"compare a.onnx ":                               {"onnx", files},
		"compare a.onnx b.onnx ":                        {words},
		"eval ran":                                      {"random", words},
		"diagnose ":                                     {"fqi", anyFile},
		"diagnose fq":                                   {"fqi", anyFile},
		"diagnose log":                                  {"csv", "gz", files},
		"diagnose data a.safetensors ":                  {"safetensors", "onnx", files},
		"doctor l":                                      {"llvm", words},
		"zoo shuffle":                                   {"shufflenetv2", words},
		"corpus list built":                             {"builtin-v0", words},
		"cc -c ":                                        {anyFile},
	} {
		if got := completed(t, line); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("completing has made %s", left[0].Name())
	}
}

// A renamed flag or value must not leave a stale offer behind.
func TestCompletionAgreesWithTheHelp(t *testing.T) {
	var help []string
	var walk func(cmd *cobra.Command)
	walk = func(cmd *cobra.Command) {
		path := commandPath(cmd)
		help = append(help, path+" "+cmd.Use)
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			help = append(help, path+" --"+f.Name+" "+f.Usage)
			if f.Name == "env" || f.Name == "option" || f.Name == "task" || f.Name == "skip-rule" {
				return // their values come from the tables that the commands use
			}
			for _, list := range flagOffer(cmd, f).lists {
				for _, word := range list(cmd, nil) {
					if !strings.Contains(f.Usage+" "+f.DefValue, word) {
						t.Errorf("%s --%s is completed with %q, which its help lacks", path, f.Name, word)
					}
				}
			}
		})
		for _, verb := range cmd.Commands() {
			walk(verb)
		}
	}
	walk(completingApp(io.Discard).root())
	for key := range offers {
		cut := strings.LastIndex(key, " ") + 1
		if !slices.ContainsFunc(help, func(h string) bool { return strings.HasPrefix(h, key[:cut]) && strings.Contains(h, key[cut:]) }) {
			t.Errorf("no command has %q", key)
		}
	}
}
