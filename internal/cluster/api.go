package cluster

import (
	"context"
	"errors"
)

// Config says which cluster to use, and as whom.
type Config struct {
	URL, Credentials, Version string
	// Say is told, a line at a time, what a user should know while waiting.
	Say func(string)
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct{}

// Connect fails within seconds if the cluster cannot be used.
func Connect(context.Context, Config) (*Client, error) { return nil, errors.ErrUnsupported }

// Close ends the connection.
func (c *Client) Close() {}

// Run submits tasks and calls each once for every index, one call at a time, as the outcomes arrive.
// It stops at each's first error. It fails within seconds if no worker can take a task that has no outcome yet.
func (c *Client) Run(ctx context.Context, tasks []Task, each func(index int, r Result) error) error {
	return errors.ErrUnsupported
}

// Forget removes a result that proved wrong, so that the next Run computes it again.
func (c *Client) Forget(ctx context.Context, key string) error { return errors.ErrUnsupported }

// Offered lists what the present workers of this version have for a kind of task, most slots first.
func (c *Client) Offered(ctx context.Context, kind string) ([]string, error) {
	return nil, errors.ErrUnsupported
}

// Worker describes a worker.
type Worker struct {
	Name   string
	Jobs   int
	Offers []Offer
}

// Work takes tasks until the context ends.
func (c *Client) Work(context.Context, Worker) error { return errors.ErrUnsupported }

// HoldMachine waits until no worker on this machine runs a task, and keeps it so until release is called.
func HoldMachine(context.Context) (release func(), err error) { return func() {}, nil }
