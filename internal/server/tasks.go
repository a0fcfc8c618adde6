package server

import (
	"os"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
)

// isUnknownTask reports whether a reset that blamed its input did so because the task does not exist.
func isUnknownTask(family guard.Family, task string) bool {
	var err error
	if family == guard.ONNX {
		model, err := modelenv.ParseTask(task)
		if err != nil {
			return true
		}
		task = model.Model
	}
	switch name, built := strings.CutPrefix(task, guard.ZooPrefix); {
	case task == "":
	case family == guard.Closed:
		return true
	case family == guard.LLVM && corpus.IsDataset(task):
		_, err = corpus.OpenDataset(task)
	case family == guard.LLVM:
		_, err = corpus.Open(task)
	case family == guard.ONNX && built:
		return !slices.Contains(zoo.Names(), name)
	case family == guard.ONNX:
		_, err = os.Stat(task)
	}
	return err != nil
}
