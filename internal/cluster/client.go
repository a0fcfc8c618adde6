package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/version"
)

const (
	dialTimeout    = 4 * time.Second
	requestTimeout = 5 * time.Second
	// A link that has been cut is noticed after missedPings+1 of these.
	pingEvery   = 2 * time.Second
	missedPings = 3
	retryPause  = 250 * time.Millisecond
)

// Config says which cluster to use, and as whom.
type Config struct {
	// URL lists servers, with commas between them. The default is the url in the credentials.
	URL string
	// Credentials is the file's path. The default is $CredentialsEnv, or the file that a server on this machine made.
	Credentials string
	// Version keeps tasks to workers that give the same. The default names this build of burnish.
	Version string
	// Patience is how long the server, or the last worker for a task, may be away. The default is a minute.
	Patience time.Duration
	// Say is told, a line at a time, what a user should know while waiting.
	Say func(string)
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct {
	config      Config
	credentials *credentials
	servers     servers
	conn        *nats.Conn
	js          jetstream.JetStream
	// certified says that the present server asked for the client's certificate.
	certified atomic.Bool
	// These three are set once, by Connect.
	tasks, outcomes jetstream.Stream
	files           jetstream.ObjectStore
	// transfers bounds the pieces of files under way, behind which heartbeats wait.
	transfers chan struct{}
	// uploads holds a lock for each digest that is being sent.
	uploads sync.Map

	// life ends, with the reason, when the client can do no more.
	life context.Context
	end  context.CancelCauseFunc

	mu sync.Mutex
	// link ends when the present connection to a server breaks.
	link      context.Context
	breakLink context.CancelFunc
	giveUp    *time.Timer
	dialError error
	saidSlow  time.Time
}

// ownVersion tells builds apart. A commit does not identify a changed tree, so there the binary does.
var ownVersion = sync.OnceValue(func() string {
	v := version.String()
	if !strings.HasSuffix(v, ".dirty") && !strings.HasSuffix(v, "+devel") {
		return v
	}
	path := "/proc/self/exe" // which outlasts a rebuild
	if _, err := os.Stat(path); err != nil {
		path, _ = os.Executable()
	}
	binary, err := describe(File{Path: path})
	if err != nil {
		return v
	}
	return v + "." + binary.Digest[:8]
})

// Connect fails within seconds if the cluster cannot be used.
func Connect(ctx context.Context, config Config) (*Client, error) {
	if config.Say == nil {
		config.Say = func(string) {}
	}
	config.Patience = cmp.Or(config.Patience, time.Minute)
	c := &Client{config: config, transfers: make(chan struct{}, 2)}
	if err := c.locate(); err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.link, c.breakLink = context.WithCancel(c.life)
	if err := c.dial(); err != nil {
		c.end(err)
		return nil, err
	}
	if err := c.open(ctx); err != nil {
		c.Close()
		return nil, err
	}
	if config.Version == "" {
		c.config.Version = ownVersion()
	}
	return c, nil
}

// locate reads the URL and the credentials.
func (c *Client) locate() (err error) {
	if c.config.URL != "" {
		if c.servers, err = parseServers(c.config.URL); err != nil {
			return err
		}
	}
	if c.credentials, err = findCredentials(c.config.Credentials, c.config.Say); err != nil || c.config.URL != "" {
		return err
	}
	if c.credentials.URL == "" {
		return fault.Inputf("%s gives no url; name the server with --cluster", c.credentials.path)
	}
	if c.servers, err = parseServers(c.credentials.URL); err != nil {
		return fmt.Errorf("%s: %w", c.credentials.path, err)
	}
	return nil
}

func (c *Client) dial() error {
	proof, err := c.credentials.proof()
	if err != nil {
		return err
	}
	secure := c.servers.secure || c.credentials.wantsTLS()
	options := []nats.Option{
		proof, nats.Name("burnish"),
		nats.SetCustomDialer(dialer{secure, c.noteDialError}), nats.SkipHostLookup(),
		nats.Timeout(dialTimeout), nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(missedPings),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause, retryPause),
		// What is sent during an outage fails, and is not delivered when it has become stale.
		nats.ReconnectBufSize(-1),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.disconnected() }),
		nats.ReconnectHandler(c.reconnected),
		nats.ClosedHandler(func(conn *nats.Conn) { c.end(c.explain(conn.LastError())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.end(fault.Inputf("the cluster at %s does not allow the user in %s enough: %w", c.servers, c.credentials.path, err))
			}
		}),
	}
	if secure {
		config, err := c.credentials.tlsConfig()
		if err != nil {
			return err
		}
		if pairs := config.Certificates; pairs != nil {
			// Each handshake calls the first, and then the second if the server asks.
			config.VerifyConnection = func(tls.ConnectionState) error { c.certified.Store(false); return nil }
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				c.certified.Store(true)
				return &pairs[0], nil
			}
		}
		options = append(options, nats.Secure(config))
	}
	if c.credentials.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	if c.conn, err = nats.Connect(c.servers.String(), options...); err != nil {
		return c.explain(err)
	}
	if err := cmp.Or(c.checkClosed(c.conn), c.checkVersion()); err != nil {
		c.conn.Close()
		return err
	}
	return nil
}

// checkClosed refuses a server through which anybody could send tasks and results.
func (c *Client) checkClosed(conn *nats.Conn) error {
	// A server whose only user is that of its system account claims to require a sign-in, and admits those who offer none.
	if c.certified.Load() || conn.AuthRequired() && c.credentials.ways() > 0 {
		return nil
	}
	return fault.Inputf("the server at %s admits clients without credentials, so anybody could send work to its workers; turn on its authorization, or use `burnish cluster start`", c.servers)
}

// checkVersion refuses a server that would drop the metadata of streams and consumers.
func (c *Client) checkVersion() error {
	var major, minor int
	theirs := c.conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(theirs, "%d.%d", &major, &minor); err != nil || major > 2 || major == 2 && minor >= 10 {
		return nil
	}
	return fault.Inputf("the server at %s is NATS %s, and burnish needs 2.10 or later; upgrade it, or use `burnish cluster start`", c.servers, theirs)
}

func (c *Client) noteDialError(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dialError = err
}

// explain says why a connection failed, and what to do.
func (c *Client) explain(err error) error {
	c.mu.Lock()
	if errors.Is(err, nats.ErrNoServers) || err == nil {
		err = cmp.Or(c.dialError, err, nats.ErrConnectionClosed)
	}
	c.mu.Unlock()
	path := c.credentials.path
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Inputf("the server at %s is not the one that %s trusts (%w); copy the credentials from that server again, or set ca and server_name in them", c.servers, path, bad.Err)
	}
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "authorization") || strings.Contains(text, "authentication"):
		return fault.Inputf("the cluster at %s refused the credentials in %s; copy them from its server again", c.servers, path)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fault.Inputf("the server at %s offers no TLS, so no credentials were sent; plain text is only for a nats:// URL on loopback", c.servers)
	case errors.Is(err, nats.ErrTLS) || strings.Contains(text, "tls:"):
		return fault.Inputf("TLS with the server at %s failed (%w); check cert, key and tls_first in %s", c.servers, err, path)
	case errors.Is(err, nats.ErrNoInfoReceived):
		return fault.Inputf("what listens at %s is not a NATS server; check the port", c.servers)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fault.Inputf("no cluster answers at %s (%w); check the URL, and that `burnish cluster start` runs there with a --listen that this machine can reach", c.servers, err)
}

func (c *Client) disconnected() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.giveUp != nil || c.life.Err() != nil {
		return
	}
	c.breakLink()
	c.config.Say(fmt.Sprintf("lost the cluster at %s; trying again for %s", c.servers, spell(c.config.Patience)))
	c.giveUp = time.AfterFunc(c.config.Patience, func() {
		c.end(fmt.Errorf("the cluster at %s has been away for %s; once it is back, run the same command to go on", c.servers, spell(c.config.Patience)))
	})
}

func (c *Client) reconnected(conn *nats.Conn) {
	if err := c.checkClosed(conn); err != nil && conn.IsConnected() {
		c.end(err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.giveUp != nil && c.giveUp.Stop() {
		c.giveUp = nil
		c.link, c.breakLink = context.WithCancel(c.life)
		c.config.Say("the cluster is back")
	}
}

func (c *Client) currentLink() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// Close ends the connection.
func (c *Client) Close() {
	c.end(errors.New("the connection to the cluster is closed"))
	_ = c.conn.FlushTimeout(time.Second)
	c.conn.Close()
}

// bind returns a context that also ends with the client.
func (c *Client) bind(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func(cause error) { stop(); cancel(cause) }
}

func spell(d time.Duration) string {
	if d >= 2*time.Minute {
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}
