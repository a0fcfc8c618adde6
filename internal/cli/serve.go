package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/internal/words"
)

const (
	tokenEnv = "BURNISH_TOKEN"
	// parentPoll is how often a child server looks whether its parent is still there.
	parentPoll = 250 * time.Millisecond
)

// serveFlags are the flags that are not ServeOptions as they stand.
type serveFlags struct {
	child                 bool
	tokenFile, maxMessage string
}

func (a *app) serve() *cobra.Command {
	var o burnish.ServeOptions
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer the environments to other programs, over Connect and gRPC",
		Long: `Prints its address, and serves until Ctrl-C. A Unix socket admits only you. On TCP, clients
need a token, and cannot name this machine's files or pass most compiler flags.`,
		Example: `  burnish serve
  burnish serve --listen 127.0.0.1:7420 --token-file token --allow-dir programs/
  burnish serve --listen :7420 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: arguments(0, 0),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Listen, "listen", "", "the `ADDRESS`: unix:PATH or HOST:PORT (default a socket in a new private folder)")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `FILE` that holds the token for TCP (default $"+tokenEnv+", or a new one that is printed)")
	flags.StringVar(&o.CertFile, "tls-cert", "", "a certificate's `FILE`, which TCP needs beyond loopback")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the `FILE` of its key")
	flags.StringArrayVar(&o.AllowDirs, "allow-dir", nil, "a `FOLDER` whose files clients on TCP may name; repeatable")
	flags.BoolVar(&o.AllowUploads, "allow-uploads", false, "take programs from clients on TCP, who can then read any file that you can")
	flags.Var((*counter)(&o.MaxSessions), "max-sessions", "at most `N` sessions at once (default 256)")
	flags.StringVar(&f.maxMessage, "max-message", "", "the largest `SIZE` of a request (default 32MiB)")
	flags.Var((*counter)(&o.MaxBatch), "max-batch", "at most `N` calls, actions or rows in a request (default 4096)")
	o.Idle = server.DefaultIdle
	flags.Var((*patience)(&o.Idle), "idle", "free a session after this `TIME` without a call; 0 is never")
	flags.BoolVar(&f.child, "child", false, "serve the program that starts this: exit with it or when standard input ends, ignore Ctrl-C, and widen the limits")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if o.Idle == 0 || f.child && !flags.Changed("idle") {
			o.Idle = -1
		}
		generated, err := f.apply(&o)
		if err != nil {
			return err
		}
		if f.child {
			ctx = followParent(ctx)
		}
		o.Ready = func(address string) { a.announce(address, generated, f.child) }
		return burnish.Serve(ctx, o)
	}
	return cmd
}

// apply completes the options, and returns the token if it had to make one up.
func (f *serveFlags) apply(o *burnish.ServeOptions) (generated string, err error) {
	if f.maxMessage != "" {
		size, err := humanize.ParseBytes(f.maxMessage)
		if err != nil || size < 1<<10 || size > math.MaxInt32 {
			return "", fault.Inputf("--max-message %s: give a size from 1KiB to 2GB, such as 64MiB", f.maxMessage)
		}
		o.MaxMessageBytes = int(size)
	}
	if f.child {
		o.MaxSessions, o.MaxMessageBytes, o.MaxBatch = cmp.Or(o.MaxSessions, 4096), cmp.Or(o.MaxMessageBytes, 1<<30), cmp.Or(o.MaxBatch, 1<<20)
	}
	inherited := strings.TrimSpace(os.Getenv(tokenEnv))
	_ = os.Unsetenv(tokenEnv) // compilers and the programs that Runtime times have no use for it
	switch {
	case f.tokenFile != "":
		o.Token, err = readToken(f.tokenFile)
	case f.child && o.Listen == "" && server.PrivateOnLoopback:
		o.Token = rand.Text()
		generated = o.Token
	case !server.IsTCP(o.Listen):
	case inherited != "":
		o.Token = inherited
	default:
		o.Token = rand.Text()
		generated = o.Token
	}
	return generated, err
}

func readToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fault.Inputf("%s: the token cannot be read: %w; check the path", path, atomicfile.Cause(err))
	}
	token := string(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	if token == "" {
		return "", fault.Inputf("%s is empty; write a token to it, such as `openssl rand -hex 16` prints", path)
	}
	return token, nil
}

// announce prints the address. For a program that is one line, which it can read while the server runs on.
func (a *app) announce(address, token string, child bool) {
	if a.json || child {
		line, _ := json.Marshal(struct {
			Address string `json:"address"`
			PID     int    `json:"pid"`
			Version string `json:"version"`
			Token   string `json:"token,omitempty"`
		}{address, os.Getpid(), version.String(), token})
		a.printf("%s\n", line)
		return
	}
	a.printf("%s\n", words.Plain(address))
	if token != "" {
		a.printf("%s=%s\n", tokenEnv, token)
	}
	a.console.say("serving until Ctrl-C")
}

// followParent returns a context that ends when the parent closes standard input or dies. Its
// death alone may close nothing, since a process that it forked holds the pipe too. Linux's
// parent-death signal would come too early: when the thread that started this ends.
func followParent(ctx context.Context) context.Context {
	// The terminal's signals are for the parent, and its death must not make a write fatal.
	signal.Ignore(os.Interrupt, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, cancel := context.WithCancel(ctx)
	parent := os.Getppid()
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	go func() {
		defer cancel()
		for ctx.Err() == nil && os.Getppid() == parent {
			time.Sleep(parentPoll)
		}
	}()
	return ctx
}
