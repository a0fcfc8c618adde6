package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	unixPrefix = "unix:"
	// longestSocketPath is the room in macOS's sockaddr_un. Linux has four bytes more.
	longestSocketPath = 103
	shortestToken     = 16
)

// PrivateOnLoopback is true where Python has no Unix sockets. There a server with a token and no address
// listens on a port of loopback, and whoever has the token is a local client.
const PrivateOnLoopback = runtime.GOOS == "windows"

// IsTCP reports whether Options.Listen names a TCP address, whose clients are remote.
func IsTCP(listen string) bool { return listen != "" && !strings.HasPrefix(listen, unixPrefix) }

// door is a listener, and the address at which clients find it.
type door struct {
	net.Listener
	address string
	tls     *tls.Config
	// remove deletes the files that listening made.
	remove func()
}

func listen(ctx context.Context, o *Options) (*door, error) {
	switch {
	case IsTCP(o.Listen):
		return listenTCP(ctx, o)
	case o.Listen == "" && o.Token != "" && PrivateOnLoopback:
		private := *o
		private.Listen = "127.0.0.1:0"
		return listenTCP(ctx, &private)
	case o.Token != "" || o.CertFile != "" || o.KeyFile != "":
		return nil, fault.Inputf("a token and TLS are for TCP, and a Unix socket admits only its owner; listen on HOST:PORT, or leave them out")
	case o.Listen == "":
		return listenPrivately(ctx)
	}
	path := strings.TrimPrefix(o.Listen, unixPrefix)
	if path == "" {
		return nil, fault.Inputf("the address %q has no path; write unix:PATH", o.Listen)
	}
	// Being absolute, it is also no abstract socket, which any user could reach.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return listenUnix(ctx, path)
}

// listenPrivately makes a socket in a new folder that only this user can enter.
func listenPrivately(ctx context.Context) (*door, error) {
	const prefix, name = "burnish-serve-", "socket"
	scratch, err := atomicfile.NewScratch("", prefix)
	if err == nil && len(filepath.Join(scratch.Dir, name)) > longestSocketPath {
		_ = scratch.Close()
		scratch, err = atomicfile.NewScratch("/tmp", prefix)
	}
	if err != nil {
		return nil, fault.Inputf("there is no folder for the socket: %w; set TMPDIR to one with a short path, or listen on unix:PATH", err)
	}
	d, err := listenUnix(ctx, filepath.Join(scratch.Dir, name))
	if err != nil {
		_ = scratch.Close()
		return nil, err
	}
	d.remove = func() { _ = scratch.Close() } // the next server sweeps what is left
	return d, nil
}

func listenUnix(ctx context.Context, path string) (*door, error) {
	if len(path) > longestSocketPath {
		return nil, fault.Inputf("%s: a socket's path may have at most %d bytes; choose a shorter one", path, longestSocketPath)
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	listener, err := (&net.ListenConfig{Control: restrict}).Listen(ctx, "unix", path)
	if err != nil {
		return nil, fault.Inputf("%s: cannot listen there: %w", path, rootCause(err))
	}
	made, err := os.Lstat(path)
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	return &door{Listener: listener, address: unixPrefix + path, remove: func() {
		if now, err := os.Lstat(path); err == nil && os.SameFile(made, now) && now.ModTime().Equal(made.ModTime()) {
			_ = os.Remove(path)
		}
	}}, nil
}

// removeStale deletes a socket that a killed server left, and nothing else.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // listening reports any cause but absence
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fault.Inputf("%s exists and is not a socket; choose another path", path)
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	}
	const refusedOnWindows = syscall.Errno(10061) // WSAECONNREFUSED
	if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, refusedOnWindows) {
		return fault.Inputf("%s is in use by another program; stop that, or choose another path", path)
	}
	if err := os.Remove(path); err != nil {
		return fault.Inputf("%s: the old socket cannot be removed: %w", path, atomicfile.Cause(err))
	}
	return nil
}

func listenTCP(ctx context.Context, o *Options) (*door, error) {
	host, port, err := net.SplitHostPort(o.Listen)
	if err != nil {
		return nil, fault.Inputf("%q is no address; write HOST:PORT, such as 127.0.0.1:7420, or unix:PATH", o.Listen)
	}
	if len(o.Token) < shortestToken || strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.Inputf("on TCP the server needs a token of at least %d ASCII characters without spaces, such as `openssl rand -hex 16` prints", shortestToken)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	d := &door{address: "http://", remove: func() {}}
	switch ip, _ := netip.ParseAddr(host); {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return nil, fault.Inputf("TLS needs both a certificate and its key")
	case o.CertFile != "":
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fault.Inputf("%s and %s are not a certificate and its key in PEM: %w", o.CertFile, o.KeyFile, err)
		}
		d.address, d.tls = "https://", &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	case !ip.IsLoopback():
		return nil, fault.Inputf("%s can be reached from other machines, so it needs TLS; give a certificate and its key, or listen on 127.0.0.1:%s", o.Listen, port)
	}
	if d.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, fault.Inputf("%s: cannot listen there: %w", o.Listen, rootCause(err))
	}
	d.address += d.Addr().String()
	return d, nil
}

// rootCause drops the layers of an error that repeat the address.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
