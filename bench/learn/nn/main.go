// Command nn is burnish's side of `make bench-nn`. run.py starts it, and sends
// it one JSON request a line: to open a workload, or to train the open one.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

type request struct {
	Open           string
	Steps, Threads int
}

// opened holds all that PyTorch needs to train the same network on the same data.
type opened struct {
	Level   string            `json:"level"`
	Weights map[string]matrix `json:"weights"`
	Batches []batch           `json:"batches"`
}

type trained struct {
	Seconds []float64 `json:"seconds"`
	Losses  []float32 `json:"losses"`
}

func main() {
	if err := serve(json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "bench-nn:", err)
		os.Exit(1)
	}
}

func serve(in *json.Decoder, out *json.Encoder) error {
	var t *trainer
	for {
		var r request
		err := in.Decode(&r)
		var reply any
		switch {
		case err != nil:
		case workloads[r.Open] != nil:
			t = newTrainer(r.Open)
			reply = describe(t)
		case r.Open != "" || t == nil:
			err = fmt.Errorf("there is no workload %q", r.Open)
		default:
			reply, err = train(t, r)
		}
		if err == nil {
			err = out.Encode(reply)
		}
		if err != nil {
			return err
		}
	}
}

func describe(t *trainer) opened {
	o := opened{Level: kernel.Level(), Weights: map[string]matrix{}, Batches: t.batches}
	for _, p := range t.params.All() {
		o.Weights[p.Name] = matrix{Rows: p.Rows, Floats: p.Data}
	}
	return o
}

func train(t *trainer, r request) (trained, error) {
	nn.SetThreads(r.Threads)
	result := trained{make([]float64, r.Steps), make([]float32, r.Steps)}
	for i := range r.Steps {
		start := time.Now()
		loss, err := t.step()
		if err != nil {
			return result, err
		}
		result.Seconds[i], result.Losses[i] = time.Since(start).Seconds(), loss
	}
	return result, nil
}
