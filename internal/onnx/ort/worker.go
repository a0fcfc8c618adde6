package ort

import (
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"
	"unsafe"

	"github.com/burnish-rl/burnish/internal/proc"
)

// WorkerMain returns at once unless this process was started as a worker. Then
// it serves its parent and exits. Call it first in main and in TestMain.
func WorkerMain() {
	w := &worker{sessions: map[uint64]*loaded{}}
	proc.Serve(workerKind, w.handle)
}

type worker struct {
	lib      *library
	sessions map[uint64]*loaded
	traffic  int // bytes of messages since the heap was last given back
}

// loaded is an OrtSession.
type loaded struct {
	handle  uintptr
	outputs []*byte
	load    time.Duration
}

func (w *worker) handle(body []byte) []byte {
	var req request
	var got reply
	err := decode(body, &req)
	if err == nil && w.lib == nil {
		w.lib, err = loadLibrary(req.Setup.Library)
	}
	if err == nil {
		got = w.answer(req)
		err = w.lib.takeError()
	}
	var out []byte
	if err == nil {
		got.Refused, got.Ran = false, false
		out, err = encode(got)
	}
	if err != nil {
		out, _ = encode(reply{Failure: err.Error(), Refused: got.Refused, Ran: got.Ran}) // plain fields always encode
	}
	w.traffic += len(body) + len(out)
	return out
}

// answer leaves a failure in the library, and marks in the reply how far it got.
func (w *worker) answer(req request) reply {
	l := w.lib
	switch req.Op {
	case opDescribe:
		return reply{Version: l.version, Build: l.build(), Providers: l.providers()}
	case opCheck:
		l.release(releaseSessionOptions, l.newOptions(req.Setup, model{}))
		return reply{}
	case opMemory:
		debug.FreeOSMemory()
		return reply{Memory: memoryUse()}
	case opClose:
		w.close(req.Models[0].ID)
		return reply{}
	}
	sessions := make([]*loaded, len(req.Models))
	for i, m := range req.Models {
		if sessions[i] = w.session(req.Setup, m); l.err != nil {
			return reply{Refused: true}
		}
	}
	switch req.Op {
	case opOpen:
		return reply{Load: sessions[0].load}
	case opEndProfile:
		var path *byte
		l.do(sessionEndProfiling, sessions[0].handle, l.allocator, uintptr(unsafe.Pointer(&path)))
		return reply{Profile: l.takeString(path)}
	case opRun, opTime:
		in := l.bind(req.Feed)
		defer l.release(releaseValue, in.values...)
		if req.Op == opTime {
			return reply{Ran: true, Samples: l.time(sessions, in, req.Plan)}
		}
		return reply{Ran: true, Outputs: l.outputs(sessions[0], in)}
	}
	l.fail(fmt.Errorf("the worker is another version of burnish: it does not know request %d", req.Op))
	return reply{}
}

// session loads a model unless this worker has it already.
func (w *worker) session(s setup, m model) *loaded {
	if session := w.sessions[m.ID]; session != nil {
		return session
	}
	l, session := w.lib, new(loaded)
	options := l.newOptions(s, m)
	defer l.release(releaseSessionOptions, options)
	start := time.Now()
	l.do(createSession, l.env, uintptr(cPath(m.Path)), options, uintptr(unsafe.Pointer(&session.handle)))
	session.load = time.Since(start)

	var count uintptr
	l.do(sessionGetOutputCount, session.handle, uintptr(unsafe.Pointer(&count)))
	for i := range count {
		var name *byte
		l.do(sessionGetOutputName, session.handle, i, l.allocator, uintptr(unsafe.Pointer(&name)))
		session.outputs = append(session.outputs, cString(l.takeString(name)))
	}
	w.sessions[m.ID] = session
	if l.err != nil {
		w.close(m.ID)
	} else if session.load > trimAfterLoad {
		trimHeap()
	}
	return session
}

const (
	// trimAfterLoad marks a load long enough to have left large freed copies of weights behind.
	trimAfterLoad = 100 * time.Millisecond
	// trimAfterTraffic is how many bytes of feeds and outputs are worth a collection.
	trimAfterTraffic = 64 << 20
)

func (w *worker) close(id uint64) {
	if session := w.sessions[id]; session != nil {
		delete(w.sessions, id)
		w.lib.release(releaseSession, session.handle)
		trimHeap()
	}
	if w.traffic > trimAfterTraffic {
		w.traffic = 0
		debug.FreeOSMemory()
	}
}

// graphLevels holds the values of enum GraphOptimizationLevel.
var graphLevels = map[Level]uintptr{OptimizeNone: 0, OptimizeAll: 99}

func (l *library) newOptions(s setup, m model) (options uintptr) {
	configure := func(key, value string) {
		l.do(addSessionConfigEntry, options, uintptr(unsafe.Pointer(cString(key))), uintptr(unsafe.Pointer(cString(value))))
	}
	l.do(createSessionOptions, uintptr(unsafe.Pointer(&options)))
	l.do(setSessionGraphOptimizationLevel, options, graphLevels[m.Level])
	l.do(setIntraOpNumThreads, options, uintptr(s.Threads))
	l.do(setInterOpNumThreads, options, 1)
	l.do(setSessionLogSeverityLevel, options, logFatal)
	// An idle session's threads must not spin while another session is timed.
	configure("session.force_spinning_stop", "1")
	if m.Scratch != "" {
		l.do(enableProfiling, options, uintptr(cPath(filepath.Join(m.Scratch, "profile"))))
	}
	if m.Save != SaveNothing {
		l.do(setOptimizedModelFilePath, options, uintptr(cPath(filepath.Join(m.Scratch, graphFile))))
	}
	if m.Save == SaveApart {
		configure("session.optimized_model_external_initializers_file_name", "weights")
		configure("session.optimized_model_external_initializers_min_size_in_bytes", strconv.Itoa(smallWeight))
	}
	l.addProvider(options, s.Provider)
	for _, path := range s.CustomOps {
		l.do(registerCustomOpsLibrary, options, uintptr(cPath(path)))
	}
	return options
}
