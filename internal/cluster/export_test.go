package cluster

import "github.com/nats-io/nats.go/jetstream"

// JetStream lets a test damage what a cluster stores.
func (c *Client) JetStream() jetstream.JetStream { return c.js }

// PlainDialer is the dialer of a client without TLS.
var PlainDialer = dialer{failed: func(error) {}}

// NeedsTLS reports whether a client insists on TLS for a list of URLs.
func NeedsTLS(urls string) (bool, error) {
	s, err := parseServers(urls)
	return s.secure, err
}
