package cluster

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
)

const defaultPort = "4222"

// servers are the addresses that a client is given.
type servers struct {
	hosts []string // as HOST:PORT
	// secure is set if any asks for TLS or lies beyond loopback.
	secure bool
}

// parseServers reads a list of URLs. It quotes none, since a mistyped one may hold a secret.
func parseServers(list string) (s servers, err error) {
	for text := range strings.SplitSeq(list, ",") {
		if strings.Contains(text, "@") {
			return s, fault.Inputf("the cluster's URL holds a user or a secret, which others can see in the list of processes; put it in the file that --cluster-credentials names")
		}
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		valid := err == nil && (u.Scheme == "nats" || u.Scheme == "tls") && u.Hostname() != "" && strings.Trim(u.Path, "/") == "" && u.RawQuery == ""
		if valid {
			port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
			valid = err == nil && port > 0
		}
		if !valid {
			return s, fault.Inputf("the cluster's URL must have the form tls://HOST:PORT or nats://HOST:PORT, with commas between several")
		}
		s.hosts = append(s.hosts, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)))
		s.secure = s.secure || u.Scheme == "tls" || !isLoopback(u.Hostname())
	}
	return s, nil
}

func (s servers) String() string { return strings.Join(s.hosts, ",") }

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

var errPlainText = errors.New("beyond loopback a connection needs TLS")

// dialer keeps a client without TLS on loopback, whichever servers it hears of.
type dialer struct {
	secure bool
	// failed is told why a server was not reached, which the library does not pass on.
	failed func(error)
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	if !d.secure && !isLoopback(host) {
		return nil, errPlainText
	}
	conn, err := net.DialTimeout(network, address, dialTimeout)
	if err != nil {
		d.failed(err)
		return nil, err
	}
	// A hosts file can send "localhost" anywhere.
	if peer, ok := conn.RemoteAddr().(*net.TCPAddr); !d.secure && (!ok || !peer.IP.IsLoopback()) {
		_ = conn.Close()
		d.failed(errPlainText)
		return nil, errPlainText
	}
	return conn, nil
}
