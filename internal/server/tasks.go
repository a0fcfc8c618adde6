package server

import (
	"os"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
)

const zooPrefix = "zoo:"

// isUnknownTask reports whether a reset that blamed its input did so because the task does not exist.
func isUnknownTask(family Family, task string) bool {
	var err error
	if family == ONNX {
		model, err := modelenv.ParseTask(task)
		if err != nil {
			return true
		}
		task = model.Model
	}
	switch name, built := strings.CutPrefix(task, zooPrefix); {
	case task == "":
	case family == Closed:
		return true
	case family == LLVM && corpus.IsDataset(task):
		_, err = corpus.OpenDataset(task)
	case family == LLVM:
		_, err = corpus.Open(task)
	case family == ONNX && built:
		return !slices.Contains(zoo.Names(), name)
	case family == ONNX:
		_, err = os.Stat(task)
	}
	return err != nil
}
