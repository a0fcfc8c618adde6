package server

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// framesProtocol is what the Python package upgrades a connection to its own child to,
// since HTTP costs more than most steps do. A frame is a tag, a little-endian 32-bit
// length and a message. It is private to the two, and not offered to remote clients.
const framesProtocol = "burnish-frames/1"

// A reply has its request's tag, or errorTag.
const (
	errorTag = iota
	stepTag
	batchTag
)

const (
	frameHeaderBytes = 5
	// unwatchedTime is how long a call runs before a second thread listens for its client's hanging up.
	unwatchedTime = 100 * time.Millisecond
)

// serveFrames takes over a connection, and answers its calls one at a time until it or life ends.
func (s *server) serveFrames(life context.Context, w http.ResponseWriter) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, "only HTTP/1.1 can be upgraded", http.StatusBadRequest)
		return
	}
	ctx, end := context.WithCancel(life)
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	heard := make(chan struct{}, 1)
	watch := time.AfterFunc(time.Hour, func() {
		if _, err := buffered.Peek(1); err != nil {
			end()
		}
		heard <- struct{}{}
	})
	watch.Stop()

	_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+framesProtocol+"\r\n\r\n")
	for err == nil {
		var request []byte
		var tag byte
		if tag, request, err = readFrame(buffered.Reader, s.options.MaxMessageBytes); err != nil {
			if kindOf(err) == pb.Error_KIND_LIMIT {
				_, _ = conn.Write(frame(errorTag, encodeError(err))) // the connection ends either way
			}
			return
		}
		watch.Reset(unwatchedTime)
		reply := s.answerFrame(ctx, tag, request)
		watching := !watch.Stop()
		if _, err = conn.Write(reply); watching && err == nil {
			<-heard
		}
	}
}

func readFrame(r *bufio.Reader, most int) (tag byte, message []byte, err error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := int64(binary.LittleEndian.Uint32(header[1:]))
	if size > int64(most) {
		return 0, nil, tooLarge(size, most)
	}
	message = make([]byte, size)
	_, err = io.ReadFull(r, message)
	return header[0], message, err
}

func frame(tag byte, m proto.Message) []byte {
	size := proto.Size(m)
	b := binary.LittleEndian.AppendUint32(slices.Grow([]byte{tag}, frameHeaderBytes+size), uint32(size))
	b, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(b, m)
	if err != nil {
		return frame(errorTag, encodeError(err))
	}
	return b
}

func (s *server) answerFrame(ctx context.Context, tag byte, request []byte) []byte {
	var reply proto.Message
	var err error
	cause := fault.Catch(func() {
		switch tag {
		case stepTag:
			reply, err = callWith(ctx, s.Step, new(pb.StepRequest), request)
		case batchTag:
			reply, err = callWith(ctx, s.Batch, new(pb.BatchRequest), request)
		default:
			err = fault.Inputf("a frame has the unknown tag %d", tag)
		}
	}).Cause
	if cause != nil {
		err = panicked(cause)
	}
	if err != nil {
		return frame(errorTag, encodeError(err))
	}
	return frame(tag, reply)
}

func callWith[Q, R proto.Message](ctx context.Context, call func(context.Context, Q) (R, error), q Q, encoded []byte) (proto.Message, error) {
	if err := proto.Unmarshal(encoded, q); err != nil {
		return nil, fault.Inputf("a frame's message is damaged: %w", err)
	}
	return call(ctx, q)
}
