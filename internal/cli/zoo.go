package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) zoo() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "zoo [NAME]",
		Short: "List the built-in models, or write one to a file",
		Long:  "The built-in models have seeded random weights. Other commands take them as zoo:NAME.",
		Example: `  burnish zoo resnet18 -o resnet18.onnx
  burnish optimize zoo:regnety`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && path != "" {
				return fault.Inputf("-o needs a model to write; `burnish zoo` lists their names")
			}
			if len(args) == 0 {
				a.listZoo()
				return nil
			}
			name := strings.TrimPrefix(args[0], "zoo:")
			model, err := zoo.Build(name)
			if err != nil {
				return err
			}
			path = cmp.Or(path, name+".onnx")
			if err := modelfile.Save(cmd.Context(), model, path, nil); err != nil {
				return err
			}
			size, nodes := modelfile.Size(model), model.Graph.NodeCount()
			if a.json {
				a.printJSON(struct {
					Output string `json:"output"`
					report.Model
				}{path, report.Model{Path: path, Bytes: size, Nodes: nodes}})
			} else {
				a.printf("zoo:%s → %s   %s, %s\n", name, words.Plain(path), words.Count(nodes, "node"), words.ByteSize(size))
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "the `FILE` to write (default NAME.onnx)")
	return cmd
}

func (a *app) listZoo() {
	var models []map[string]string
	rows := [][]string{{"NAME", "MODEL"}}
	for _, name := range zoo.Names() {
		models = append(models, map[string]string{"name": name, "description": zoo.Describe(name)})
		rows = append(rows, []string{name, zoo.Describe(name)})
	}
	if a.json {
		a.printJSON(map[string]any{"models": models})
	} else {
		a.printTable(rows)
	}
}
