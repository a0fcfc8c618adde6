package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/report"
)

// clusterFlags are the flags of a command that can use a cluster.
type clusterFlags struct{ url, credentials string }

// addClusterFlags adds --cluster, with the given help, and --cluster-credentials.
func addClusterFlags(cmd *cobra.Command, usage string) *clusterFlags {
	f := &clusterFlags{}
	cmd.Flags().StringVar(&f.url, "cluster", "", usage)
	cmd.Flags().StringVar(&f.credentials, "cluster-credentials", "", "the `FILE` that admits you to the cluster")
	return f
}

// given reports whether the command is to use a cluster.
func (f *clusterFlags) given() bool { return f.url != "" || f.credentials != "" }

// connect joins the cluster. The caller closes the client.
func (a *app) connect(ctx context.Context, f *clusterFlags) (*cluster.Client, error) {
	return cluster.Connect(ctx, cluster.Config{URL: f.url, Credentials: f.credentials, Version: report.Version(), Say: a.console.say})
}
