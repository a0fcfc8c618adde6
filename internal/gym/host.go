package gym

import (
	"cmp"
	"context"
	_ "embed" // the Python side
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/internal/python"
)

var (
	//go:embed boot.py
	bootSource string
	//go:embed adapter.py
	adapterSource string
)

// command drops the working directory from the path, so that no file there is run in the place
// of a library. The sources travel in the environment, which keeps them out of process listings.
const command = `import sys; sys.path[:] = filter(None, sys.path); import os; exec(compile(os.environ.pop("BURNISH_GYM_BOOT"), "<burnish>", "exec"))`

// host is a Python process, which holds copies of one environment in numbered slots.
type host struct {
	python string
	worker *proc.Worker
	// lost is why the process last ended during a call.
	lost atomic.Pointer[error]

	// described is what its environments said of themselves, once one has been made.
	described atomic.Pointer[[]byte]

	// These belong to hosts.mu.
	family  string
	tenants int
	slots   uint32
}

// hosts are those that have an open environment.
var hosts struct {
	mu  sync.Mutex
	all []*host
}

// lodge gives an environment its place. A process steps one copy at a time, so each core gets
// one, and further copies share them. A copy takes its description from an earlier one, and its
// process starts in the background, so that many cost the time of one start.
func lodge(c config) (h *host, slot uint32, err error) {
	interpreter, err := python.Find()
	if err != nil {
		return nil, 0, err
	} else if interpreter == "" {
		return nil, 0, fault.Inputf("no Python was found; activate an environment that has gymnasium, or name its interpreter in %s", python.Env)
	}
	family := fmt.Sprintf("%q %q %q %v", interpreter, c.Name, c.Arguments, c.alone)
	hosts.mu.Lock()
	defer hosts.mu.Unlock()
	running := 0
	var described *[]byte
	for _, other := range hosts.all {
		if other.family == family {
			described = cmp.Or(described, other.described.Load())
			if running++; h == nil || other.tenants < h.tenants {
				h = other
			}
		}
	}
	if c.alone || running < runtime.GOMAXPROCS(0) {
		h = &host{python: interpreter, family: family, worker: proc.New(proc.Spec{
			Kind: "gym", Binary: interpreter, Args: []string{"-u", "-c", command},
			Env: []string{"BURNISH_GYM_BOOT=" + bootSource, "BURNISH_GYM_ADAPTER=" + adapterSource},
		})}
		hosts.all = append(hosts.all, h)
		if h.described.Store(described); described != nil {
			// Slot 0 is always empty. What fails here fails again at the first reset.
			go func() { _, _ = h.worker.Call(context.Background(), c.limit, []byte{verbClose, 0, 0, 0, 0}) }()
		}
	}
	h.tenants, h.slots = h.tenants+1, h.slots+1
	return h, h.slots, nil
}

// leave ends the process with its last environment.
func (h *host) leave() {
	hosts.mu.Lock()
	h.tenants--
	empty := h.tenants == 0
	if empty {
		hosts.all = slices.DeleteFunc(hosts.all, func(other *host) bool { return other == h })
	}
	hosts.mu.Unlock()
	if empty {
		h.worker.Close()
	}
}

// errLost is the answer of a process that was started after the slot was filled.
var errLost = errors.New("the episode was lost with its Python process")

// call returns the body of the reply, or an *exception, errLost, or why the process ended.
func (h *host) call(ctx context.Context, limit time.Duration, request []byte) ([]byte, error) {
	reply, err := h.worker.Call(ctx, limit, request)
	switch {
	case errors.Is(err, proc.ErrHung):
		err = fmt.Errorf("%w; if it needs longer, raise the option time-limit", err)
		fallthrough
	case err != nil:
		h.lost.Store(new(err))
		return nil, err
	case len(reply) == 0:
		return nil, errGarbled
	case reply[0] == replyLost:
		if cause := h.lost.Load(); cause != nil {
			return nil, fmt.Errorf("%w: %s", errLost, (*cause).Error()) // another call's cancellation is not this one's
		}
		return nil, fmt.Errorf("%w, which was ended from outside", errLost)
	case reply[0] == replyRaised:
		raised := new(exception)
		if json.Unmarshal(reply[1:], raised) != nil || len(raised.Kinds) == 0 {
			return nil, errGarbled
		}
		return nil, raised
	}
	return reply[1:], nil
}
