package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/cluster"
)

// serverUsage is the help of --cluster on the commands that always use one.
const serverUsage = "the server's `URL`, or several with commas between (default the one in the credentials)"

// clusterFlags are the flags of a command that can use a cluster.
type clusterFlags struct{ url, credentials string }

// addClusterFlags adds --cluster, with the given help, and --cluster-credentials.
func addClusterFlags(cmd *cobra.Command, usage string) *clusterFlags {
	f := &clusterFlags{}
	cmd.Flags().StringVar(&f.url, "cluster", "", usage)
	cmd.Flags().StringVar(&f.credentials, "cluster-credentials", "", "the `FILE` that admits you to the cluster (default $"+cluster.CredentialsEnv+", or cluster/credentials.toml in burnish's folder)")
	return f
}

// given reports whether the command is to use a cluster.
func (f *clusterFlags) given() bool { return f.url != "" || f.credentials != "" }

func (a *app) clusterConfig(f *clusterFlags) cluster.Config {
	return cluster.Config{URL: f.url, Credentials: f.credentials, Say: a.console.say}
}

// connect joins the cluster. The caller closes the client.
func (a *app) connect(ctx context.Context, f *clusterFlags) (*cluster.Client, error) {
	return cluster.Connect(ctx, a.clusterConfig(f))
}
