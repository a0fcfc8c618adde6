package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/server/pb/pbconnect"
)

const (
	// greetingTime is how long a TCP connection may stay open before it has shown the token.
	greetingTime = 10 * time.Second
	// envelopeBytes precede a message in gRPC and gRPC-Web.
	envelopeBytes = 5
)

// connection is a client's, and owns the sessions that are bound to it.
type connection struct {
	// greeting closes the connection unless it is stopped. It is nil on a Unix socket.
	greeting *time.Timer
	// ended belongs to the table's lock.
	ended bool
}

type connectionKey struct{}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

func (s *server) watchConnections(web *http.Server) {
	var open sync.Map
	web.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		c := new(connection)
		if s.options.Token != "" {
			c.greeting = time.AfterFunc(greetingTime, func() { _ = conn.Close() })
		}
		open.Store(conn, c)
		return context.WithValue(ctx, connectionKey{}, c)
	}
	web.ConnState = func(conn net.Conn, state http.ConnState) {
		if state != http.StateClosed && state != http.StateHijacked {
			return
		}
		if c, ok := open.LoadAndDelete(conn); ok {
			s.table.disown(c.(*connection))
		}
	}
}

// handler answers every protocol. life ends the connections that were upgraded, which http.Server forgets.
func (s *server) handler(life context.Context) http.Handler {
	options := []connect.HandlerOption{
		connect.WithReadMaxBytes(s.options.MaxMessageBytes),
		// Compression costs more than it saves on a socket, and lets a small request unpack to a large one.
		connect.WithCompression("gzip", nil, nil),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(explain)),
	}
	mux := http.NewServeMux()
	mux.Handle(pbconnect.NewEnvironmentServiceHandler(s, options...))
	mux.Handle(pbconnect.NewPolicyServiceHandler(s, options...))
	mux.Handle(pbconnect.NewLlvmServiceHandler(s, options...))
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.guard.Remote() && r.Header.Get("Upgrade") == framesProtocol && s.authenticate(r) == nil {
			s.serveFrames(life, w)
			return
		}
		most := int64(s.options.MaxMessageBytes) + envelopeBytes
		r.Body = boundedBody{http.MaxBytesReader(w, r.Body, most), w}
		if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			whole := &wholeReply{ResponseWriter: w, status: http.StatusOK}
			defer whole.send()
			w = whole
		}
		err := s.authenticate(r)
		if err == nil && r.ContentLength > most {
			err = tooLarge(r.ContentLength, s.options.MaxMessageBytes)
		}
		if err != nil {
			// Otherwise net/http would read the body before it answers.
			w.Header().Set("Connection", "close")
			_ = refusals.Write(w, r, wireError(err))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func tooLarge(size int64, most int) error {
	return failf(pb.Error_KIND_LIMIT, "the request has %d bytes, and the server takes at most %d; send less, or raise its --max-message", size, most)
}

func (s *server) authenticate(r *http.Request) error {
	if !s.guard.Remote() && s.options.Token == "" {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Comparing digests hides the token's length too.
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.options.Token))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
		return failf(pb.Error_KIND_UNAUTHENTICATED, "the token is missing or wrong; send the server's as `Authorization: Bearer TOKEN`")
	}
	connectionOf(r.Context()).greeting.Stop()
	return nil
}

// explain gives every error of a call its code and its detail, and makes an error of a panic.
func explain(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (response connect.AnyResponse, err error) {
		if cause := fault.Catch(func() { response, err = next(ctx, request) }).Cause; cause != nil {
			err = panicked(cause)
		}
		if err != nil {
			return nil, wireError(err)
		}
		return response, nil
	}
}

// boundedBody stops reading from a client whose request, of no stated length, has passed
// the limit. Closing a body would otherwise wait for the rest, and the refusal with it.
type boundedBody struct {
	io.ReadCloser
	reply http.ResponseWriter
}

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		_ = http.NewResponseController(b.reply).SetReadDeadline(time.Now())
	}
	return n, err
}

// wholeReply holds a reply back until its length is known, so that a small client need not read chunks.
type wholeReply struct {
	http.ResponseWriter
	status int
	body   []byte
}

func (w *wholeReply) WriteHeader(status int) { w.status = status }

func (w *wholeReply) Write(p []byte) (int, error) {
	w.body = append(w.body, p...)
	return len(p), nil
}

func (w *wholeReply) send() {
	w.Header().Set("Content-Length", strconv.Itoa(len(w.body)))
	w.ResponseWriter.WriteHeader(w.status)
	_, _ = w.ResponseWriter.Write(w.body) // fails only if the client has gone
}
