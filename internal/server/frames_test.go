package server

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/burnish-rl/burnish/internal/server/pb"
)

// framed is a connection that has asked for frames.
type framed struct {
	net.Conn
	t      *testing.T
	in     *bufio.Reader
	status int
}

func upgrade(t *testing.T, s *site) *framed {
	network, address := "unix", strings.TrimPrefix(s.address, unixPrefix)
	if host, ok := strings.CutPrefix(s.address, "http://"); ok {
		network, address = "tcp", host
	}
	conn, err := net.Dial(network, address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	must(t, errOf(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+token+"\r\nConnection: Upgrade\r\nUpgrade: "+framesProtocol+"\r\n\r\n")))
	f := &framed{Conn: conn, t: t, in: bufio.NewReader(conn)}
	reply, err := http.ReadResponse(f.in, nil)
	must(t, err)
	f.status = reply.StatusCode
	return f
}

func (f *framed) send(request []byte) { must(f.t, errOf(f.Write(request))) }

func (f *framed) receive(want byte, into proto.Message) {
	f.t.Helper()
	tag, message, err := readFrame(f.in, 1<<20)
	if must(f.t, err); tag != want {
		f.t.Fatalf("got the tag %d with %q, want %d", tag, message, want)
	}
	must(f.t, proto.Unmarshal(message, into))
}

func (f *framed) refused(want pb.Error_Kind) {
	f.t.Helper()
	var got pb.Error
	if f.receive(errorTag, &got); got.Kind != want {
		f.t.Errorf("got %v, want %v", &got, want)
	}
}

func TestFramesCarryStepsAndErrors(t *testing.T) {
	s := start(t, Options{MaxMessageBytes: 1000})
	id, f := s.begin("counter", false), upgrade(t, s)
	f.send(frame(stepTag, stepOf(id, 9)))
	f.refused(pb.Error_KIND_ACTION)
	f.send(frame(77, stepOf(id, add)))
	f.refused(pb.Error_KIND_INPUT)
	f.send([]byte{stepTag, 1, 0, 0, 0, 0xff})
	f.refused(pb.Error_KIND_INPUT)

	var step pb.StepResponse
	f.send(frame(stepTag, stepOf(id, add, add)))
	if f.receive(stepTag, &step); countOf(&step) != 2 {
		t.Errorf("two steps gave %v", &step)
	}

	f.send([]byte{stepTag, 0, 0, 1, 0})
	f.refused(pb.Error_KIND_LIMIT)
	if _, err := f.in.ReadByte(); err != io.EOF {
		t.Errorf("the connection outlived a frame past the limit: %v", err)
	}
}

func TestAHungFrameEndsWithItsClientItsSessionOrTheServer(t *testing.T) {
	s := start(t, Options{})
	hung := func(id string) *framed {
		f := upgrade(t, s)
		f.send(frame(stepTag, stepOf(id, hang)))
		<-s.hanging
		return f
	}
	id, other := s.begin("counter", false), s.begin("counter", false)
	must(t, hung(id).Close())
	must(t, s.step(id, add))

	// After a call that was long enough to be watched, the connection still works.
	f := hung(id)
	time.Sleep(2 * unwatchedTime)
	must(t, errOf(s.Close(t.Context(), &pb.CloseRequest{Sessions: []string{id}})))
	f.refused(pb.Error_KIND_SESSION_CLOSED)
	f.send(frame(stepTag, stepOf(other, add)))
	f.receive(stepTag, new(pb.StepResponse))

	hung(other)
	must(t, s.stop())
	if _, err := f.in.ReadByte(); err != io.EOF || s.open.Load() != 0 {
		t.Errorf("after the server's end a read gives %v, and %d environments are open", err, s.open.Load())
	}
}

func TestRemoteClientsGetNoFrames(t *testing.T) {
	if f := upgrade(t, start(t, Options{Listen: "127.0.0.1:0", Token: token})); f.status != http.StatusNotFound {
		t.Errorf("the answer has the status %d", f.status)
	}
}
