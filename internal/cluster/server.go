package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

// ownServerName is the name in a generated certificate. Clients trust that one certificate
// alone, so it holds at whatever address they reach the server.
const ownServerName = "burnish-cluster"

// ServerConfig describes an embedded server.
type ServerConfig struct {
	// Listen is HOST:PORT, by default on loopback.
	Listen string
	// Dir holds its secrets and its streams. The default is in the user's burnish folder.
	Dir string
	// CertFile and KeyFile replace the generated certificate. Clients check it against CAFile, or their system's roots.
	CertFile, KeyFile, CAFile string
	// Say is told the server's warnings and errors.
	Say func(string)
}

// Server is a running NATS server that admits only TLS and its own token.
type Server struct {
	// URL and Credentials are what a client needs.
	URL, Credentials string
	// Loopback says that other machines cannot reach it.
	Loopback bool

	nats *server.Server
	lock *flock.Flock
	log  serverLog
}

// StartServer returns once the server takes clients and its credentials file is written.
func StartServer(ctx context.Context, config ServerConfig) (_ *Server, err error) {
	host, port, err := parseListen(cmp.Or(config.Listen, "127.0.0.1"))
	if err != nil {
		return nil, err
	}
	if config.Dir == "" {
		if config.Dir, err = defaultDir(); err != nil {
			return nil, err
		}
	}
	if config.Say == nil {
		config.Say = func(string) {}
	}
	s := &Server{
		Credentials: filepath.Join(config.Dir, credentialsName), Loopback: isLoopback(host),
		lock: flock.New(filepath.Join(config.Dir, "server.lock")), log: serverLog{config.Say, make(chan string, 1)},
	}
	locked := false
	if err = os.MkdirAll(config.Dir, 0o700); err == nil {
		locked, err = s.lock.TryLock()
	}
	if err != nil {
		return nil, fault.Inputf("%s cannot hold the server's files: %w; name another folder with --dir", config.Dir, atomicfile.Cause(err))
	} else if !locked {
		return nil, fault.Inputf("a server already runs on %s; use that one, or give this one its own --dir", config.Dir)
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	c, certificate, err := config.secrets()
	if err != nil {
		return nil, err
	}
	s.nats, err = server.NewServer(&server.Options{
		Host: host, Port: port, NoSigs: true, Authorization: c.Token,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}, TLSTimeout: 10, AuthTimeout: 15,
		PingInterval: 5 * time.Second, MaxPingsOut: missedPings,
		// By default JetStream acknowledges a write up to two minutes before it is on disk.
		JetStream: true, StoreDir: config.Dir, SyncAlways: true, DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	if config.CertFile != "" && len(certificate.Leaf.DNSNames) > 0 && certificate.Leaf.VerifyHostname(reachableAs(host)) != nil {
		c.ServerName = strings.Replace(certificate.Leaf.DNSNames[0], "*", "burnish", 1)
	}
	s.URL = "tls://" + net.JoinHostPort(reachableAs(host), strconv.Itoa(s.nats.Addr().(*net.TCPAddr).Port))
	c.URL = s.URL
	text := bytes.NewBufferString("# Whoever has this file can use the cluster. `burnish cluster start` writes it anew each time.\n")
	if err := toml.NewEncoder(text).Encode(c); err != nil {
		return nil, err
	}
	return s, writeSecret(s.Credentials, text.Bytes())
}

func (s *Server) start(ctx context.Context) error {
	s.nats.SetLogger(s.log, false, false)
	s.nats.Start()
	for !s.nats.ReadyForConnections(100 * time.Millisecond) {
		select {
		case problem := <-s.log.fatal:
			return fault.Inputf("the server cannot start: %s; check --listen and --dir", problem)
		default:
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// Wait returns when the context ends, or with an error when the server can store no more.
func (s *Server) Wait(ctx context.Context) error {
	for sleep(ctx, time.Second) {
		if why := s.writeFailure(); why != "" {
			return fmt.Errorf("the server can store no more in %s (%s); free or mend that disk and start it again, which keeps what it has stored", filepath.Dir(s.Credentials), why)
		}
	}
	return nil
}

// writeFailure says why the server stores nothing, or "". After one failed write, a stream leaves all
// others unanswered until a restart.
func (s *Server) writeFailure() string {
	if !s.nats.JetStreamEnabled() {
		return "JetStream has shut down"
	}
	for _, problem := range s.nats.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if _, why, found := strings.Cut(problem.Error, "write error: "); found {
			return why
		}
	}
	return ""
}

// Stop ends the server. What it stored is there at the next start.
func (s *Server) Stop() {
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	_ = s.lock.Close()
}

func parseListen(address string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(address)
	if _, notNumber := strconv.Atoi(address); err != nil && notNumber != nil {
		host, portText, err = net.SplitHostPort(address + ":" + defaultPort)
	}
	number, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fault.Inputf("--listen %s: give HOST:PORT, such as 127.0.0.1:4222, or :4222 for every address", address)
	}
	return cmp.Or(host, "0.0.0.0"), cmp.Or(int(number), server.RANDOM_PORT), nil
}

// reachableAs returns an address of this machine in place of "every address".
func reachableAs(host string) string {
	if !net.ParseIP(host).IsUnspecified() {
		return host
	}
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if n, ok := address.(*net.IPNet); ok && i.Flags&net.FlagUp != 0 && n.IP.IsGlobalUnicast() && n.IP.To4() != nil {
				return n.IP.String()
			}
		}
	}
	return "127.0.0.1"
}

// secrets returns what clients need and the server's certificate, making either at the first start.
func (config ServerConfig) secrets() (*credentials, tls.Certificate, error) {
	var none tls.Certificate
	if (config.CertFile == "") != (config.KeyFile == "") || config.CAFile != "" && config.CertFile == "" {
		return nil, none, fault.Inputf("--tls-cert and --tls-key go together, and --tls-ca needs both")
	}
	token, err := keepSecret(filepath.Join(config.Dir, "server.token"), func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil })
	if err != nil {
		return nil, none, err
	}
	c := &credentials{Version: CredentialsVersion, Token: string(bytes.TrimSpace(token))}
	if c.Token == "" {
		return nil, none, fault.Inputf("%s is empty; delete it to get a new token", filepath.Join(config.Dir, "server.token"))
	}
	path := filepath.Join(config.Dir, credentialsName)
	if _, err := os.Lstat(path); err == nil {
		if old, err := readCredentials(path); err != nil || old.Token != c.Token {
			return nil, none, fault.Inputf("%s holds credentials that are not this server's; move the file away, or give the server its own --dir", path)
		}
	}
	if config.CertFile == "" {
		config.CertFile = filepath.Join(config.Dir, "server.pem")
		config.KeyFile, c.ServerName = config.CertFile, ownServerName
		if _, err := keepSecret(config.CertFile, newCertificate); err != nil {
			return nil, none, err
		}
	}
	certificate, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
	if err != nil {
		return nil, none, fault.Inputf("%s and %s are not a certificate and its key in PEM form: %w", config.CertFile, config.KeyFile, err)
	}
	authorities := certificate.Certificate[:1]
	if config.CAFile != "" {
		if authorities, err = readCertificates(config.CAFile); err != nil {
			return nil, none, err
		}
	} else if leaf := certificate.Leaf; !bytes.Equal(leaf.RawIssuer, leaf.RawSubject) {
		authorities = nil
	}
	for _, der := range authorities {
		c.CA += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return c, certificate, nil
}

// readCertificates leaves out any key that the file also holds.
func readCertificates(path string) (certificates [][]byte, err error) {
	text, err := readSecret(path)
	if err != nil {
		return nil, fault.Inputf("%s cannot be read: %w", path, err)
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	if certificates == nil {
		return nil, fault.Inputf("%s holds no certificate in PEM form", path)
	}
	return certificates, nil
}

// keepSecret reads a file, or makes it.
func keepSecret(path string, create func() ([]byte, error)) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if text, err = create(); err == nil {
			err = writeSecret(path, text)
		}
	}
	return text, err
}

// writeSecret replaces a file with one that only its owner can read at any moment.
func writeSecret(path string, text []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".secret-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(text)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return atomicfile.Rename(f.Name(), path)
}

// newCertificate returns a self-signed certificate and its key.
func newCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: ownServerName}, DNSNames: []string{ownServerName},
		// The clocks of other machines may be behind.
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(20, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
}

// serverLog passes on what an operator should see.
type serverLog struct {
	say   func(string)
	fatal chan string
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
	}
}

func (l serverLog) Errorf(format string, args ...any) { l.say(fmt.Sprintf(format, args...)) }
func (l serverLog) Warnf(format string, args ...any)  { l.say(fmt.Sprintf(format, args...)) }
func (serverLog) Noticef(string, ...any)              {}
func (serverLog) Debugf(string, ...any)               {}
func (serverLog) Tracef(string, ...any)               {}
