package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) cluster() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster COMMAND",
		Short: "Run the server that spreads tasks over machines, and look at it",
		Example: `  burnish cluster start --listen :4222
  burnish cluster status`,
		Args: noVerb,
		RunE: a.listVerbs,
	}
	cmd.AddCommand(a.clusterStart(), a.clusterStatus(), a.clusterRetry(), a.clusterDrop())
	return cmd
}

func (a *app) clusterStart() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Run a cluster's server",
		Long: `Prints its URL once it is ready, and serves until Ctrl-C. The first start makes a token and a
certificate, and puts what a client needs in one file. Tasks and results outlast a restart.`,
		Example: `  burnish cluster start
  burnish cluster start --listen :4222`,
		Args: arguments(0, 0),
	}
	config := cluster.ServerConfig{Say: a.console.say}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", "", "the `ADDRESS`, as HOST:PORT; :4222 lets other machines in (default 127.0.0.1:4222)")
	flags.StringVar(&config.Dir, "dir", "", "keep credentials, tasks and results in `FOLDER` (default cluster in burnish's folder)")
	flags.StringVar(&config.CertFile, "tls-cert", "", "a certificate's `FILE`, in place of the generated one")
	flags.StringVar(&config.KeyFile, "tls-key", "", "the `FILE` of its key")
	flags.StringVar(&config.CAFile, "tls-ca", "", "the `FILE` of the authority that signed it (default one that the clients' systems trust)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := cluster.StartServer(cmd.Context(), config)
		if err != nil {
			return err
		}
		defer server.Stop()
		a.announceServer(server, config.Dir != "")
		return server.Wait(cmd.Context())
	}
	return cmd
}

func (a *app) announceServer(s *cluster.Server, ownDir bool) {
	if a.json {
		a.printLine(map[string]any{"url": s.URL, "credentials": s.Credentials, "pid": os.Getpid()})
		return
	}
	a.printf("%s\n", words.Plain(s.URL))
	flags := "--cluster " + shellquote.Join(s.URL)
	if s.Loopback {
		if ownDir {
			flags += " --cluster-credentials " + shellquote.Join(s.Credentials)
		}
		a.console.say("serving this machine until Ctrl-C; --listen :4222 would let others in. Start a worker with")
	} else {
		flags += " --cluster-credentials credentials.toml"
		a.console.say("serving until Ctrl-C. Copy " + s.Credentials + ", which is secret, to each machine, and there run")
	}
	a.console.relay("  burnish worker " + flags + "\nand give the same flags to optimize, collect or train.")
}

// printLine prints JSON on one line, which a program can read while the command runs on.
func (a *app) printLine(value any) {
	line, _ := json.Marshal(value)
	a.printf("%s\n", line)
}

// withClient gives a command the flags of a cluster, and runs it with a connection.
func (a *app) withClient(cmd *cobra.Command, run func(client *cluster.Client, args []string) error) *cobra.Command {
	f := addClusterFlags(cmd, serverUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := a.connect(cmd.Context(), f)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(client, args)
	}
	return cmd
}

func (a *app) clusterStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the workers, the queues and the tasks that are set aside",
		Example: "  burnish cluster status --cluster tls://buildhost:4222 --cluster-credentials credentials.toml",
		Args:    arguments(0, 0),
	}
	return a.withClient(cmd, func(client *cluster.Client, _ []string) error {
		status, err := client.Status(cmd.Context())
		if err == nil && a.json {
			a.printJSON(status)
		} else if err == nil {
			a.printClusterStatus(status)
		}
		return err
	})
}

func (a *app) clusterRetry() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry [KEY...]",
		Short: "Try the tasks that are set aside again: all, or those with these keys",
		Example: `  burnish cluster retry
  burnish cluster retry 3fa85f64`,
		Args: arguments(0, 1<<20),
	}
	return a.withClient(cmd, func(client *cluster.Client, keys []string) error {
		count, err := client.Retry(cmd.Context(), keys...)
		return a.printTaskCount("queued", count, " again; the command that submitted them collects the results", err)
	})
}

func (a *app) clusterDrop() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "drop",
		Short:   "Remove the queued tasks that nobody waits for any more",
		Long:    "Empties the queues. Workers finish the tasks in hand, results stay, and a command that is still running\nqueues its own tasks again.",
		Example: "  burnish cluster drop",
		Args:    arguments(0, 0),
	}
	return a.withClient(cmd, func(client *cluster.Client, _ []string) error {
		count, err := client.Drop(cmd.Context())
		return a.printTaskCount("dropped", count, "", err)
	})
}

func (a *app) printTaskCount(verb string, count int, rest string, err error) error {
	switch {
	case err != nil:
	case a.json:
		a.printJSON(map[string]int{verb: count})
	case count == 0:
		a.printf("there are no such tasks\n")
	default:
		a.printf("%s %s%s\n", verb, words.Count(count, "task"), rest)
	}
	return err
}

func (a *app) printClusterStatus(s *cluster.Status) {
	const shownKey, mostAside = 8, 50
	workers, queues := [][]string{{"worker", "busy", "done", "takes"}}, [][]string{{"queue", "waiting", "running", "workers", "needs"}}
	running, aside := [][]string{{"running on", "for", "task"}}, [][]string{{"set aside", "task", "attempts", "last on", "reason"}}
	var above []string
	for _, w := range s.Workers {
		row, takes := []string{w.Name, fmt.Sprintf("%d/%d", len(w.Running), w.Jobs), words.Grouped(w.Done)}, w.Takes()
		if w.Held {
			takes = append([]string{"nothing while another process holds its machine"}, takes...)
		}
		if w.Version != s.Version {
			takes = append([]string{"only the tasks of burnish " + w.Version}, takes...)
		}
		if slices.Equal(takes, above) {
			takes = []string{"the same"}
		} else {
			above = takes
		}
		for _, line := range takes {
			workers, row = append(workers, append(row, line)), make([]string, len(row))
		}
		for _, task := range w.Running {
			running = append(running, []string{w.Name, fmt.Sprintf("%.0f s", task.Seconds), task.Label})
		}
	}
	waiting := 0
	for _, q := range s.Queues {
		if waiting += q.Waiting; q.Waiting+q.Running > 0 {
			needs := q.Needs
			if q.Version != s.Version {
				needs = strings.TrimSuffix("burnish "+q.Version+", "+needs, ", ")
			}
			queues = append(queues, []string{q.Kind, words.Grouped(q.Waiting), words.Grouped(q.Running), words.Grouped(q.Workers), needs})
		}
	}
	for _, task := range s.SetAside[:min(len(s.SetAside), mostAside)] {
		aside = append(aside, []string{task.Key[:min(len(task.Key), shownKey)], task.Label, words.Grouped(task.Attempts), task.Worker, task.Reason})
	}
	a.printf("%s\n", a.bold(words.Plain(fmt.Sprintf("%s: %s, %s running, %s waiting, %s set aside", s.Server,
		words.Count(len(s.Workers), "worker"), words.Count(len(running)-1, "task"), words.Grouped(waiting), words.Grouped(len(s.SetAside))))))
	for _, table := range [][][]string{workers, queues, running, aside} {
		if len(table) > 1 {
			a.printf("\n")
			a.printTable(table)
		}
	}
	if more := len(s.SetAside) - mostAside; more > 0 {
		a.printf("and %s more, which --json lists\n", words.Grouped(more))
	}
}
