package server

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/server/pb/pbconnect"
)

const loopback = "127.0.0.1:0"

func TestEveryProtocolCarriesStepsAndErrors(t *testing.T) {
	s := start(t, Options{MaxMessageBytes: 1000})
	for name, c := range map[string]*client{
		"Connect":          s.client,
		"JSON":             dial(t, s.address, "", false, connect.WithProtoJSON()),
		"Connect over h2c": dial(t, s.address, "", true),
		"gRPC":             dial(t, s.address, "", true, connect.WithGRPC()),
		"gRPC-Web":         dial(t, s.address, "", false, connect.WithGRPCWeb()),
	} {
		t.Log(name)
		id := c.begin("counter", false)
		must(t, c.step(id, add))
		expect(t, c.step(id, 7), pb.Error_KIND_ACTION)
		if err := c.step(strings.Repeat("x", 2000), add); connect.CodeOf(err) != connect.CodeResourceExhausted {
			t.Errorf("%s, with too large a message: %v", name, err)
		}
	}
}

// certificate writes a certificate for loopback, and returns a pool that trusts it.
func certificate(t *testing.T, o *Options) *x509.CertPool {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	o.CertFile, o.KeyFile = filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	must(t, os.WriteFile(o.CertFile, text, 0o600))
	must(t, os.WriteFile(o.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(text)
	return pool
}

func TestGooglesGRPCClientOnASocketAndOverTLS(t *testing.T) {
	secure := Options{Listen: loopback, Token: token}
	trust := credentials.NewTLS(&tls.Config{RootCAs: certificate(t, &secure)})
	for address, creds := range map[string]credentials.TransportCredentials{
		start(t, Options{}).address:                              insecure.NewCredentials(),
		strings.TrimPrefix(start(t, secure).address, "https://"): trust,
	} {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(creds), grpc.WithNoProxy())
		must(t, err)
		defer conn.Close()
		var opened pb.OpenResponse
		open := &pb.OpenRequest{Environment: "CartPole-v1"}
		if err := conn.Invoke(t.Context(), pbconnect.EnvironmentServiceOpenProcedure, open, &opened); (status.Code(err) == codes.Unauthenticated) != (creds == trust) {
			t.Errorf("%s without a token: %v", address, err)
		}
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
		must(t, conn.Invoke(ctx, pbconnect.EnvironmentServiceOpenProcedure, open, &opened))
		var step pb.StepResponse
		refusal := status.Convert(conn.Invoke(ctx, pbconnect.EnvironmentServiceStepProcedure, stepOf(opened.Session, 0), &step))
		if details := refusal.Details(); refusal.Code() != codes.FailedPrecondition || len(details) != 1 || details[0].(*pb.Error).Kind != pb.Error_KIND_NO_EPISODE {
			t.Errorf("a step before the reset: %v", refusal)
		}
		must(t, conn.Invoke(ctx, pbconnect.EnvironmentServiceResetProcedure, &pb.ResetRequest{Session: opened.Session}, &step))
		must(t, conn.Invoke(ctx, pbconnect.EnvironmentServiceStepProcedure, stepOf(opened.Session, 0), &step))
		if step.Reward != 1 || len(step.Observation.Floats) != 4*4 {
			t.Errorf("%s: %v", address, &step)
		}
	}
}

func TestRepliesHaveALengthAndLargeRequestsAreRefusedUnread(t *testing.T) {
	s := start(t, Options{MaxMessageBytes: 1000})
	for _, c := range []struct {
		rest   string
		status int
	}{
		{"Content-Length: 2\r\n\r\n{}", http.StatusOK},
		{"Content-Length: 2\r\n\r\n{]", http.StatusBadRequest},
		{"Content-Length: 2000\r\n\r\n", http.StatusTooManyRequests},
		{"Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + strings.Repeat(" ", 2000), http.StatusTooManyRequests},
	} {
		conn, err := net.Dial("unix", strings.TrimPrefix(s.address, unixPrefix))
		must(t, err)
		defer conn.Close()
		must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: x\r\nAccept-Encoding: gzip\r\nContent-Type: application/json\r\n%s", pbconnect.EnvironmentServiceDescribeProcedure, c.rest)
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		if body, _ := io.ReadAll(reply.Body); reply.StatusCode != c.status || reply.ContentLength != int64(len(body)) || body[0] != '{' {
			t.Errorf("%.30q: status %d, length %d, body %.100q", c.rest, reply.StatusCode, reply.ContentLength, body)
		}
	}
}

func TestTCPNeedsATokenAndTLSBeyondLoopback(t *testing.T) {
	for want, o := range map[string]Options{
		"needs a token": {Listen: loopback},
		"at least 16":   {Listen: loopback, Token: "short"},
		":0 can be":     {Listen: ":0", Token: token},
		"needs TLS":     {Listen: "0.0.0.0:0", Token: token},
		"both":          {Listen: loopback, Token: token, CertFile: "cert"},
		"in PEM":        {Listen: loopback, Token: token, CertFile: "absent", KeyFile: "absent"},
		"is no address": {Listen: "7420", Token: token},
		"are for TCP":   {Token: token},
		"negative":      {MaxBatch: -1},
		"to allow":      {Listen: loopback, Token: token, AllowDirs: []string{""}},
	} {
		if _, err := tryStart(t, o); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s := start(t, Options{Listen: loopback, Token: token})
	for _, wrong := range []string{"", token[1:], token + "x"} {
		expect(t, errOf(dial(t, s.address, wrong, false).Describe(t.Context(), &pb.DescribeRequest{})), pb.Error_KIND_UNAUTHENTICATED)
	}
	s.begin("counter", false)
}

func TestThePrivateSocketFitsALongTempDirAndIsRemoved(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	must(t, os.Mkdir(long, 0o755))
	t.Setenv("TMPDIR", long)
	s := start(t, Options{})
	s.begin("counter", false)
	dir := filepath.Dir(strings.TrimPrefix(s.address, unixPrefix))
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder: %v, %v", info, err)
	}
	must(t, s.stop())
	left, _ := os.ReadDir(long)
	if _, err := os.Stat(dir); err == nil || len(left) > 0 {
		t.Errorf("%s or %v is left", dir, left)
	}
}

func TestANamedSocketReplacesOnlyAStaleOne(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "s") // t.TempDir may be too long
	must(t, err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "socket")
	o := Options{Listen: unixPrefix + path}
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	must(t, err)
	stale.SetUnlinkOnClose(false)
	must(t, stale.Close())

	s := start(t, o)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket: %v, %v", info, err)
	}
	if _, err := tryStart(t, o); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second server: %v", err)
	}
	s.begin("counter", false)
	must(t, os.Remove(path))
	must(t, os.WriteFile(path, []byte("notes"), 0o600))
	must(t, s.stop())
	_, err = tryStart(t, o)
	if text, _ := os.ReadFile(path); string(text) != "notes" || !errors.Is(err, fault.ErrInput) {
		t.Errorf("another's file holds %q, after %v", text, err)
	}
}
