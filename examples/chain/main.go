// Command chain adds a target to burnish: the order in which to multiply a chain of matrices.
// It trains a policy into chain.safetensors, prints an address, and serves there until Ctrl-C.
package main

import (
	"context"
	"crypto/md5"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// products names the moves. Each multiplies two neighbours among the matrices that are left.
var products = []string{"1*2", "2*3", "3*4", "4*5", "5*6"}

// chain is a target.State. Matrix i has sizes[i] rows and sizes[i+1] columns.
type chain struct {
	sizes []float64
	spent float64 // multiplications so far
}

func (c chain) Moves(context.Context) (moves []target.Move, _ error) {
	for _, name := range products[:len(c.sizes)-2] {
		moves = append(moves, target.Move{Name: name})
	}
	return moves, nil
}

func (c chain) Apply(_ context.Context, m target.Move) (target.State, error) {
	i := slices.Index(products[:len(c.sizes)-2], m.Name)
	if i < 0 {
		return nil, target.ErrNotApplicable
	}
	return chain{slices.Concat(c.sizes[:i+1], c.sizes[i+2:]), c.spent + c.sizes[i]*c.sizes[i+1]*c.sizes[i+2]}, nil
}

// Cost finishes the chain from left to right, as A*B*C does in most languages.
func (c chain) Cost(context.Context) (target.Cost, error) {
	total := c.spent
	for i := 1; i < len(c.sizes)-1; i++ {
		total += c.sizes[0] * c.sizes[i] * c.sizes[i+1]
	}
	return target.Cost{Objective: total}, nil
}

func (c chain) Observe(context.Context, string) (env.Observation, error) {
	logs := make([]float32, len(products)+2)
	for i, size := range c.sizes {
		logs[i] = float32(math.Log2(size))
	}
	return env.Observation{Floats: logs}, nil
}

func (c chain) Hash() target.Digest { return md5.Sum(fmt.Append(nil, c)) }

func load(_ context.Context, start env.Start) (target.State, string, error) {
	random, sizes := rand.New(rand.NewPCG(start.Seed, 0)), make([]float64, len(products)+2)
	for i := range sizes {
		sizes[i] = float64(int(2) << random.IntN(6))
	}
	return chain{sizes: sizes}, fmt.Sprint(sizes), nil
}

func newEnv(context.Context, env.Options) (env.Env, error) {
	return target.NewEnv(target.EnvConfig{
		Load: load, Actions: products, Reward: "objective", Observation: "log-sizes", Deterministic: true,
		Observations: []env.Space{{Name: "log-sizes", Kind: env.KindFloats, Shape: []int{len(products) + 2}}},
	})
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := burnish.Register(env.Entry{Name: "chain-v0", Help: "multiply six matrices cheaply", New: newEnv}); err != nil {
		log.Fatal(err)
	}
	if _, err := burnish.Train(ctx, burnish.TrainOptions{Algorithm: "ppo", Env: "chain-v0", Steps: 100_000, Output: "chain.safetensors"}); err != nil {
		log.Fatal(err)
	}
	if err := burnish.Serve(ctx, burnish.ServeOptions{Ready: func(address string) { fmt.Println(address) }}); err != nil {
		log.Fatal(err)
	}
}
