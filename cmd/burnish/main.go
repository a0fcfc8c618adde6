// Burnish makes ONNX models faster and C and C++ smaller, and shows the evidence.
package main

import (
	"os"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/cli"
)

func main() {
	burnish.WorkerMain()
	os.Exit(cli.Main(os.Args[1:]))
}
