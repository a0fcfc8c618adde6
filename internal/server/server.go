// Package server offers environments, policies and programs over Connect, gRPC and
// gRPC-Web, by the schema in proto/. It keeps sessions within limits, and decides
// what a remote client may name. It is given the environments, and makes none itself.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// The limits of a server whose Options name none.
const (
	DefaultSessions     = 256
	DefaultMessageBytes = 32 << 20
	DefaultBatch        = 4096
	DefaultIdle         = 30 * time.Minute
)

// closingTime bounds the wait for sessions to close, since an environment may ignore its context.
const closingTime = 5 * time.Second

// Options are burnish.ServeOptions, which documents them.
type Options struct {
	Listen            string
	Token             string
	CertFile, KeyFile string

	AllowDirs    []string
	AllowUploads bool
	AllowOption  func(environment, option, value string) bool

	MaxSessions, MaxMessageBytes, MaxBatch int
	Idle                                   time.Duration

	Ready func(address string)
}

// Catalog is what there is to serve.
type Catalog struct {
	Entries func() []env.Entry
	Make    func(context.Context, string, env.Options) (env.Env, error)
	Family  func(name string) guard.Family
	// Validate replays a saved episode with the compiler of an LLVM environment.
	Validate func(context.Context, env.Env, *pb.ValidateRequest) (*pb.ValidateResponse, error)
}

// server implements the three services.
type server struct {
	options Options
	catalog Catalog
	guard   *guard.Guard
	table   *table
	workers *proc.Commons
	// timing is held while an environment that measures time works.
	timing turn
}

// Serve answers requests until the context ends, and then closes every session and returns nil.
func Serve(ctx context.Context, o Options, catalog Catalog) error {
	if o.MaxSessions < 0 || o.MaxMessageBytes < 0 || o.MaxBatch < 0 {
		return fault.Inputf("a limit on sessions, messages or batches cannot be negative")
	}
	o.MaxSessions = cmp.Or(o.MaxSessions, DefaultSessions)
	o.MaxMessageBytes = cmp.Or(o.MaxMessageBytes, DefaultMessageBytes)
	o.MaxBatch = cmp.Or(o.MaxBatch, DefaultBatch)
	o.Idle = max(cmp.Or(o.Idle, DefaultIdle), 0)

	g, err := newGuard(&o)
	if err != nil {
		return err
	}
	door, err := listen(ctx, &o)
	if err != nil {
		return err
	}
	defer door.remove()
	s := &server{options: o, catalog: catalog, guard: g, table: newTable(o.MaxSessions, o.Idle), workers: new(proc.Commons), timing: newTurn()}

	life, end := context.WithCancel(ctx)
	defer end()
	web := &http.Server{
		Handler: s.handler(life), TLSConfig: door.tls, Protocols: new(http.Protocols),
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
	}
	web.Protocols.SetHTTP1(true)
	web.Protocols.SetHTTP2(true)
	web.Protocols.SetUnencryptedHTTP2(true)
	s.watchConnections(web)

	ended := make(chan error, 1)
	go func() {
		if door.tls != nil {
			ended <- web.ServeTLS(door, "", "")
		} else {
			ended <- web.Serve(door)
		}
	}()
	if o.Ready != nil {
		o.Ready(door.address)
	}
	select {
	case <-ctx.Done():
	case err = <-ended:
	}
	_ = web.Close() // fails only if the listener has
	if !s.table.shut(closingTime) {
		err = errors.Join(err, errors.New("an environment did not close in time"))
	}
	return err
}
