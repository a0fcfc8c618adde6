package cli

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/dispatch"
	"github.com/burnish-rl/burnish/internal/words"
)

// workerPatience is how long a worker waits for a server that has gone: enough for its machine to restart.
const workerPatience = 15 * time.Minute

func (a *app) worker() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Do a cluster's tasks on this machine",
		Long: `Takes the tasks that this machine's LLVM, processor and ONNX Runtime suit, until Ctrl-C, which gives
back those in hand. It must be the same version of burnish as the commands that submit them.`,
		Example: `  burnish worker --cluster tls://buildhost:4222 --cluster-credentials credentials.toml
  burnish worker --jobs 4`,
		Args: arguments(0, 0),
	}
	w := cluster.Worker{Log: a.console.say}
	f := addClusterFlags(cmd, serverUsage)
	cmd.Flags().VarP((*counter)(&w.Jobs), "jobs", "j", "run `N` tasks at once (default one for each core)")
	cmd.Flags().StringVar(&w.Name, "name", "", "this worker's `NAME` in messages (default HOST/PID)")
	gymIDs := cmd.Flags().StringArray("allow-gym", nil, "also collect and train in the Gymnasium environment with this `ID`; repeatable")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config := a.clusterConfig(f)
		config.Patience = workerPatience
		client, err := cluster.Connect(cmd.Context(), config)
		if err != nil {
			return err
		}
		defer client.Close()
		if w.Offers, err = a.offers(cmd.Context(), *gymIDs); err != nil {
			return err
		}
		if w.Jobs == 0 {
			w.Jobs = runtime.GOMAXPROCS(0)
		}
		w.Ready = a.announceWorker
		a.console.sayOnInterrupt("stopping; the tasks in hand go back to their queues")
		return client.Work(cmd.Context(), w)
	}
	return cmd
}

func (a *app) offers(ctx context.Context, gymIDs []string) (all []cluster.Offer, _ error) {
	for _, find := range workerOffers {
		offers, err := find(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			a.console.say("some tasks cannot run here: " + err.Error())
		}
		all = append(all, offers...)
	}
	return append(all, dispatch.Offers(ctx, burnish.Envs(), gymIDs)...), ctx.Err()
}

func (a *app) announceWorker(s cluster.WorkerStatus) {
	if a.json {
		a.printLine(s)
		return
	}
	a.printf("%s\n", words.Plain(fmt.Sprintf("%s, burnish %s, takes %s at once:", s.Name, s.Version, words.Count(s.Jobs, "task"))))
	for _, line := range s.Takes() {
		a.printf("  %s\n", words.Plain(line))
	}
}
