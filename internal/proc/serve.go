package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
)

const (
	kindEnv  = "BURNISH_WORKER"
	pipesEnv = "BURNISH_WORKER_PIPES" // "REQUESTS,REPLIES": descriptors, or handles on Windows
)

var errNoWorkerMain = errors.New("this program was started as a worker: call WorkerMain first in main, or name a burnish binary for the workers")

// Serve returns at once unless this process was started as a worker of this
// kind. Then it answers requests until its parent goes away, and exits.
// All calls of handle are made on one thread.
func Serve(kind string, handle func(request []byte) (reply []byte)) {
	if os.Getenv(kindEnv) != kind {
		return
	}
	var in, out uintptr
	if _, err := fmt.Sscanf(os.Getenv(pipesEnv), "%d,%d", &in, &out); err != nil {
		fmt.Fprintf(os.Stderr, "%s is for burnish's own use: unset it\n", kindEnv)
		os.Exit(2)
	}
	requests, replies := adopt(in), adopt(out)
	queue := make(chan []byte)
	// Reading goes on during a call, so the parent's death ends even a hung one.
	go func() {
		for {
			request, err := readFrame(requests)
			if err != nil {
				os.Exit(0)
			}
			queue <- request
		}
	}()
	runtime.LockOSThread()
	for request := range queue {
		if writeFrame(replies, handle(request)) != nil {
			os.Exit(0)
		}
	}
}

// maxFrame bounds what a corrupted length can make the reader allocate.
const maxFrame = 16 << 30

func writeFrame(w io.Writer, body []byte) error {
	if _, err := w.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(body)))); err != nil {
		return err
	}
	_, err := w.Write(body)
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var head [8]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(head[:])
	if size > maxFrame {
		return nil, fmt.Errorf("a message of %d bytes is too large", size)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return body, err
}
