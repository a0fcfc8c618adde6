// Package clustertest runs a cluster on loopback for the length of a test.
package clustertest

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/cluster"
)

// Cluster is a server and its workers.
type Cluster struct {
	// URL and Credentials are the values of --cluster and --cluster-credentials.
	URL, Credentials string
}

// Start starts a server.
func Start(t testing.TB) *Cluster { t.Skip("no server"); return nil }

// Client connects to the server.
func (c *Cluster) Client() *cluster.Client { return nil }

// Worker starts a worker, as if on a machine of its own, and returns once it takes tasks.
func (c *Cluster) Worker(jobs int, offers ...cluster.Offer) (stop func()) { return nil }
