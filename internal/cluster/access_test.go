package cluster_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/cluster/clustertest"
)

// secret stands for every password and token, which no message may show.
const secret = "s3cr3t"

// foreign starts a NATS server from its own kind of configuration, as its administrator would.
func foreign(t *testing.T, configuration string) *server.Server {
	dir := t.TempDir()
	text := "listen: \"127.0.0.1:-1\"\n" + strings.Replace(configuration, "JETSTREAM", fmt.Sprintf("jetstream { store_dir: %q }", dir), 1)
	options := must(server.ProcessConfigFile(write(t, dir, "nats.conf", text)))
	options.NoSigs, options.AuthTimeout, options.TLSTimeout = true, 30, 30
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

func as(t *testing.T, url, credentials string) cluster.Config {
	return cluster.Config{URL: url, Credentials: write(t, t.TempDir(), "credentials", credentials)}
}

func wantRefusal(t *testing.T, config cluster.Config, parts ...string) {
	t.Helper()
	_, err := cluster.Connect(t.Context(), config)
	if wantError(t, err, true, parts...); strings.Contains(err.Error(), secret) {
		t.Errorf("%q shows a secret", err)
	}
}

func wantWork(t *testing.T, config cluster.Config) {
	t.Helper()
	client := clustertest.Connect(t, config)
	clustertest.Work(t, client, cluster.Worker{Offers: []cluster.Offer{echo}})
	wantEcho(t, client, "hello", map[string][]byte{"file": noise(200 << 10)})
}

// issue writes an authority, and a certificate and key for a name or an address.
func issue(t *testing.T, name string) (ca, cert, key string) {
	dir, rootKey, leafKey := t.TempDir(), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	end := time.Now().Add(time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "root"}, NotAfter: end, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "leaf"}, NotAfter: end, DNSNames: []string{name}}
	if ip := net.ParseIP(name); ip != nil {
		leaf.DNSNames, leaf.IPAddresses = nil, []net.IP{ip}
	}
	save := func(name, kind string, der []byte) string {
		return write(t, dir, name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return save("ca.pem", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey))),
		save("cert.pem", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, leaf, root, leafKey.Public(), rootKey))),
		save("key.pem", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(leafKey)))
}

// operated returns the configuration of a server with an operator, and a user's .creds file.
func operated() (configuration, creds string) {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	id := func(pair nkeys.KeyPair) string { return must(pair.PublicKey()) }
	claims := jwt.NewAccountClaims(id(account))
	claims.Limits.DiskStorage = -1
	configuration = fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %q, %s: %q }",
		must(jwt.NewOperatorClaims(id(operator)).Encode(operator)), id(system), must(jwt.NewAccountClaims(id(system)).Encode(operator)), id(account), must(claims.Encode(operator)))
	return configuration, string(must(jwt.FormatUserConfig(must(jwt.NewUserClaims(id(user)).Encode(account)), must(user.Seed()))))
}

func TestEveryWayToSignIn(t *testing.T) {
	t.Parallel()
	user := must(nkeys.CreateUser())
	seed, byKey := string(must(user.Seed())), fmt.Sprintf("authorization { users: [{nkey: %s}] }", must(user.PublicKey()))
	operator, creds := operated()
	ca, cert, key := issue(t, "127.0.0.1")
	secure := fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %q, ", cert, key, ca)
	for name, c := range map[string][2]string{
		"token, small messages": {"max_payload: 64KB\nauthorization { token: " + secret + " }", "\uFEFFtoken = \"" + secret + "\"\r\nname = \"team\"\r\n"},
		"password, least rights": {
			`authorization { users: [{user: u, password: p, permissions: {publish: ["burnish.>", "$JS.>", "$O.burnish_files.>", "_INBOX.>"], subscribe: ["burnish.>", "_INBOX.>"]}}] }`,
			"user = 'u'\npassword = 'p'",
		},
		"a bare seed":  {byKey, seed + "\n"},
		"nkey":         {byKey, fmt.Sprintf("nkey = %q", write(t, t.TempDir(), "user.nk", seed))},
		"a bare creds": {operator, creds},
		"creds":        {operator, fmt.Sprintf("creds = %q", write(t, t.TempDir(), "user.creds", creds))},
		"certificate":  {secure + "verify: true }", fmt.Sprintf("ca = %q\ncert = %q\nkey = %q", ca, cert, key)},
		"tls first":    {secure + "handshake_first: true }\nauthorization { token: t }", fmt.Sprintf("ca = %q\ntoken = 't'\ntls_first = true", ca)},
	} {
		t.Run(name, func(t *testing.T) { wantWork(t, as(t, foreign(t, "JETSTREAM\n"+c[0]).Addr().String(), c[1])) })
	}
}

func TestUnsuitableServersAreRefused(t *testing.T) {
	t.Parallel()
	const closed, token = "authorization { token: " + secret + " }", "token = '" + secret + "'\n"
	ca, cert, key := issue(t, "127.0.0.1")
	secure := fmt.Sprintf("JETSTREAM\n%s\ntls { cert_file: %q, key_file: %q, ca_file: %q, ", closed, cert, key, ca)
	certified := fmt.Sprintf("ca = %q\ncert = %q\nkey = %q", ca, cert, key)
	for want, c := range map[string][2]string{
		"refused the credentials":    {"JETSTREAM\nauthorization { token: other }", token},
		"admits clients without":     {"JETSTREAM", token},
		"has no JetStream":           {closed, token},
		"is not the one that":        {secure + "}", token},
		"anybody could send work":    {strings.Replace(secure, closed, "", 1) + "}", certified},
		"turn on its authorization":  {strings.Replace(secure, closed, "accounts { $SYS { users: [{user: u, password: p}] } }", 1) + "}", certified},
		"check cert, key":            {secure + "verify: true }", token + fmt.Sprintf("ca = %q", ca)},
		"offers no TLS":              {"JETSTREAM\n" + closed, token + fmt.Sprintf("ca = %q", ca)},
		"see name and replicas":      {"JETSTREAM\n" + closed, token + "replicas = 3"},
		"does not allow the user in": {"JETSTREAM\nauthorization { users: [{user: u, password: p, permissions: {publish: other}}] }", "user = 'u'\npassword = 'p'"},
	} {
		t.Run(want, func(t *testing.T) { wantRefusal(t, as(t, foreign(t, c[0]).Addr().String(), c[1]), want) })
	}
	web, _ := serve(t, func(conn net.Conn) { _, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n") })
	wantRefusal(t, as(t, web, token), "is not a NATS server")
	old, _ := serve(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, `INFO {"version":"2.9.10","auth_required":true,"max_payload":1048576}`+"\r\nPONG\r\n")
	})
	wantRefusal(t, as(t, old, token), "is NATS 2.9.10, and burnish needs 2.10")
	silent, _ := serve(t, func(net.Conn) {})
	wantRefusal(t, as(t, silent, token), "no cluster answers at "+silent)
}

func TestOthersStreamsAreLeftAlone(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	js, own := c.Client().JetStream(), string(must(os.ReadFile(c.Credentials)))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "shop_tasks"}))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "later_tasks", Metadata: map[string]string{"burnish.format": "99"}}))
	wantRefusal(t, as(t, c.URL, own+"name = 'shop'"), "belongs to something else")
	wantRefusal(t, as(t, c.URL, own+"name = 'later'"), "holds format 99")
}

func TestBadCredentialsAreRefusedBeforeAnyConnection(t *testing.T) {
	t.Parallel()
	address, _ := serve(t, func(net.Conn) { t.Error("the client connected") })
	wantRefusal(t, cluster.Config{URL: address}, "a cluster needs credentials")
	wantRefusal(t, cluster.Config{URL: address, Credentials: t.TempDir()}, "cannot be read")
	for text, want := range map[string]string{
		"":                                    "there are no credentials in it",
		secret:                                "credentials:1: these are not credentials",
		"\ntoken = " + secret:                 "credentials:2: these are not credentials",
		"token = ['" + secret + "']":          "these are not credentials",
		"tokn = '" + secret + "'":             `no setting "tokn"`,
		"password = '" + secret + "'":         "both user and password",
		"token = 't'\nnkey = 'n'":             "only one of",
		"token = 't'\nname = 'a.b'":           "name must be",
		"token = 't'\nversion = 2":            "has format 2",
		"version = 2\ntoken = [1]":            "has format 2",
		"creds = '" + secret + "'":            "the file that creds names cannot be read",
		"nkey = 'credentials'":                "holds no seed",
		"token = 't'\nca = 'credentials'":     "ca holds no certificate",
		"cert='credentials'\nkey=\"x\\ny\"\n": "not a pair",
	} {
		wantRefusal(t, as(t, address, text), want)
	}
	wantRefusal(t, as(t, "", "token = 't'"), "gives no url")
	for _, url := range []string{"nats://u:" + secret + "@" + address, secret + "@" + address} {
		wantRefusal(t, as(t, url, "token = 't'"), "holds a user or a secret")
	}
	for _, url := range []string{"ws://" + address, address + ",", "nats://127.0.0.1:99999", "nats://" + address + "/?token=" + secret} {
		wantRefusal(t, as(t, url, "token = 't'"), "must have the form")
	}
}

func TestPlainTextStaysOnLoopback(t *testing.T) {
	t.Parallel()
	for urls, want := range map[string]bool{
		"nats://127.0.0.1:4222": false, "localhost": false, "[::1]:4222, 127.0.0.2": false,
		"tls://localhost": true, "nats://192.0.2.1": true, "127.0.0.1,192.0.2.1": true, "localhost.example": true, "0.0.0.0": true,
	} {
		if got, err := cluster.NeedsTLS(urls); got != want || err != nil {
			t.Errorf("%s: got %t, %v", urls, got, err)
		}
	}
	// A server learned by discovery. Without the guard, the missing port would fail the call before any packet.
	if _, err := cluster.PlainDialer.Dial("tcp", "192.0.2.1:no-such-port:"); err == nil || !strings.Contains(err.Error(), "needs TLS") {
		t.Errorf("got %v", err)
	}

	heard := make(chan []byte, 1)
	address, _ := serve(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "INFO {\"auth_required\":true,\"max_payload\":1048576}\r\n")
		text, _ := io.ReadAll(conn)
		heard <- text
	})
	wantRefusal(t, as(t, "tls://"+address, "token = '"+secret+"'"), "offers no TLS")
	if text := <-heard; len(text) > 0 {
		t.Errorf("the client sent %q", text)
	}
}

func TestTheServerKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	dir, first := filepath.Dir(c.Credentials), string(must(os.ReadFile(c.Credentials)))
	for _, name := range []string{"credentials.toml", "server.token", "server.pem"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", name, mode)
		}
	}
	if strings.Contains(first, "PRIVATE") {
		t.Error("the clients' file holds the server's key")
	}
	wantRefusal(t, as(t, c.URL, strings.Replace(first, `token = "`, `token = "`+secret, 1)), "refused the credentials")
	other := clustertest.Start(t)
	wantRefusal(t, cluster.Config{URL: c.URL, Credentials: other.Credentials}, "is not the one that")

	borrowed := filepath.Dir(write(t, t.TempDir(), "credentials.toml", first))
	for want, config := range map[string]cluster.ServerConfig{
		"already runs":      {Listen: "127.0.0.1:0", Dir: dir},
		"cannot start":      {Listen: strings.TrimPrefix(c.URL, "tls://"), Dir: t.TempDir()},
		"not this server's": {Listen: "127.0.0.1:0", Dir: borrowed},
		"give HOST:PORT":    {Listen: "4222", Dir: t.TempDir()},
		"go together":       {Listen: "127.0.0.1:0", Dir: t.TempDir(), CertFile: c.Credentials},
		"cannot hold":       {Listen: "127.0.0.1:0", Dir: c.Credentials},
	} {
		_, err := cluster.StartServer(t.Context(), config)
		wantError(t, err, true, want)
	}
	c.StopServer()
	c.StartServer()
	if again := string(must(os.ReadFile(c.Credentials))); again != first {
		t.Error("a restart changed the credentials")
	}
}

func TestAServerWithItsOwnersCertificate(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"127.0.0.1", "*.example"} {
		ca, cert, key := issue(t, name)
		s := must(cluster.StartServer(t.Context(), cluster.ServerConfig{Listen: "127.0.0.1:0", Dir: t.TempDir(), CertFile: cert, KeyFile: key, CAFile: ca}))
		t.Cleanup(s.Stop)
		wantWork(t, cluster.Config{Credentials: s.Credentials})
	}
}

func TestThreeServersOutlastOne(t *testing.T) {
	t.Parallel()
	var nodes []*server.Server
	// A node must be given a route. The first gets one that leads nowhere, and learns the rest.
	route, _ := serve(t, func(conn net.Conn) { _ = conn.Close() })
	for n := range 3 {
		nodes = append(nodes, foreign(t, fmt.Sprintf("JETSTREAM\nserver_name: n%d\nauthorization { token: t }\ncluster { name: three, listen: \"127.0.0.1:-1\", routes: [\"nats://%s\"] }", n, route)))
		route = nodes[0].ClusterAddr().String()
	}
	eventually(t, "the nodes have a leader", func() bool {
		return len(nodes[0].JetStreamClusterPeers())+len(nodes[1].JetStreamClusterPeers())+len(nodes[2].JetStreamClusterPeers()) == 3
	})
	var calls atomic.Int32
	half := make(chan struct{})
	// The worker is told of one server, and discovers the others.
	clustertest.Work(t, clustertest.Connect(t, as(t, nodes[0].ClientURL(), "token = 't'")), cluster.Worker{Jobs: 2, Offers: []cluster.Offer{
		echo, onNumber("square", func(context.Context, int) error {
			if calls.Add(1) > 10 {
				<-half
			}
			return nil
		}),
	}})
	client := clustertest.Connect(t, as(t, nodes[0].ClientURL()+","+nodes[1].ClientURL(), "token = 't'"))
	for info := range client.JetStream().ListStreams(t.Context()).Info() {
		if info.Config.Replicas != 3 {
			t.Errorf("%s has %d replicas", info.Config.Name, info.Config.Replicas)
		}
	}
	tasks := numbered("square", 0, 30)
	wait := start(t, client, tasks)
	eventually(t, "some tasks are done", func() bool { return calls.Load() > 10 })
	nodes[0].Shutdown()
	close(half)
	wantSquares(t, tasks, wait())
	wantEcho(t, client, "with a node down", map[string][]byte{"file": noise(3 << 20)})
}
