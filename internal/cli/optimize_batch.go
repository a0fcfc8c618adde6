package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/batch"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/words"
)

// optimizeInputs optimizes one input or a batch, here or on a cluster.
func (a *app) optimizeInputs(ctx context.Context, inputs []string, o burnish.Options, remote *clusterFlags) (err error) {
	var client *cluster.Client
	if remote.given() {
		if client, err = a.connect(ctx, remote); err != nil {
			return err
		}
		defer client.Close()
		a.console.sayOnInterrupt("finishing what is being checked; the cluster goes on, and the same command takes up its results")
	} else {
		a.console.sayOnInterrupt("finishing with the best result so far; interrupt again to stop at once")
	}
	if batch.Wanted(inputs) {
		return a.optimizeBatch(ctx, batch.Options{Inputs: inputs, Each: o, Cluster: client})
	}
	o.Input, o.Progress = inputs[0], a.console.followRun(o.Evals)
	if client != nil {
		return a.printResult(batch.One(ctx, o, client))
	}
	return a.printResult(burnish.Optimize(ctx, o))
}

func (a *app) optimizeBatch(ctx context.Context, o batch.Options) error {
	state := &latest[frame]{value: frame{label: "reading"}}
	a.console.startBar(state.get)
	o.Progress = func(done, total int) {
		state.set(frame{label: "optimizing", done: float64(done) / float64(total), detail: fmt.Sprintf("%s of %s", words.Grouped(done), words.Count(total, "file"))})
	}
	o.Warn, o.Fail = a.console.relay, func(err error) { a.console.fail(err.Error(), err) }
	summary, err := batch.Run(ctx, o)
	if a.console.endBar(); summary == nil {
		return err
	}
	return cmp.Or(err, a.printEvidence(summary))
}
