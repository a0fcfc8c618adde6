// Package ort finds ONNX Runtime and runs models on it. The library is loaded
// only in a supervised worker process, so its crashes and hangs are errors. The
// package handles models as file paths and knows nothing of graphs.
package ort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/proc"
)

// The ways in which a call fails, for errors.Is. The Runtime survives them all.
var (
	ErrRefused = errors.New("ONNX Runtime refuses the model")
	ErrRun     = errors.New("ONNX Runtime fails to run the model")
	ErrCrashed = proc.ErrCrashed
	ErrHung    = proc.ErrHung
)

// DefaultTimeout is how long one load or one run may take before it counts as a hang.
const DefaultTimeout = 5 * time.Minute

// Options configures a Runtime. The zero value is one thread on the CPU.
type Options struct {
	// Library is the shared library or a folder that holds it. Empty means Locate's choice.
	Library string
	// Provider is an execution provider's short or full name. Empty means cpu.
	Provider string
	// Threads is the number of threads within an operator. Zero means one.
	Threads int
	// CustomOps lists shared libraries of custom operators.
	CustomOps []string
	// Binary is the program that workers run. Empty means the current one,
	// which must call WorkerMain.
	Binary string
	// Timeout replaces DefaultTimeout when it is positive.
	Timeout time.Duration
}

// Info says what a Runtime measures on.
type Info struct {
	Version   string   `json:"version"`
	Build     string   `json:"build"`
	Library   string   `json:"library"`
	Providers []string `json:"providers"` // the short names of all that the build has
	Provider  string   `json:"provider"`  // the short name of the one in use
	Threads   int      `json:"threads"`
	CPU       string   `json:"cpu"`
}

// Runtime is ONNX Runtime in a worker process. It is safe for concurrent use
// and does one thing at a time.
type Runtime struct {
	options  Options
	setup    setup
	info     Info
	worker   *proc.Worker
	sessions atomic.Uint64 // the last id given out
}

// Start locates and loads the library, and checks that the provider and the
// custom operators load too. With no library the error matches ErrNotFound.
func Start(ctx context.Context, options Options) (*Runtime, error) {
	if options.Threads < 0 || options.Threads > maxThreads {
		return nil, fault.Inputf("--threads %d: give a number from 1 to %d", options.Threads, maxThreads)
	}
	place, err := Locate(ctx, options.Library)
	if err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(max(options.Timeout, 0), DefaultTimeout)
	r := &Runtime{options: options, worker: newWorker(options)}
	r.setup = setup{Library: place.Path, Threads: max(options.Threads, 1)}
	if err := r.configure(ctx); err != nil {
		r.worker.Close()
		return nil, err
	}
	return r, nil
}

// maxThreads is far above any machine's cores, and below what exhausts one.
const maxThreads = 1024

func newWorker(options Options) *proc.Worker {
	return proc.New(proc.Spec{Kind: workerKind, Binary: options.Binary, Env: []string{"ORT_DISABLE_TELEMETRY=1"}})
}

// configure adds one setting at a time, so that an error names the one at fault.
func (r *Runtime) configure(ctx context.Context) error {
	got, err := r.call(ctx, request{Op: opDescribe})
	if err != nil {
		return blame(ctx, err, "%q does not load as ONNX Runtime: %w; name another library, or run `burnish setup`", r.setup.Library)
	}
	r.info = Info{Version: got.Version, Build: got.Build, Library: r.setup.Library, Threads: r.setup.Threads, CPU: cpuModel()}
	for _, full := range got.Providers {
		r.info.Providers = append(r.info.Providers, shortName(full))
	}
	r.info.Provider = shortName(cmp.Or(r.options.Provider, cpuProvider))
	for _, full := range got.Providers {
		if shortName(full) == r.info.Provider {
			r.setup.Provider = full
		}
	}
	if r.setup.Provider == "" {
		return fault.Inputf("--provider %q: ONNX Runtime %s at %q has only %s; choose one of them, or name another build's library",
			r.options.Provider, got.Version, r.setup.Library, strings.Join(r.info.Providers, ", "))
	}
	if _, err := r.call(ctx, request{Op: opCheck}); err != nil {
		return blame(ctx, err, "--provider %q does not start: %w; install its drivers, or use cpu", r.info.Provider)
	}
	for _, library := range r.options.CustomOps {
		path, err := filepath.Abs(library)
		if err == nil {
			r.setup.CustomOps = append(r.setup.CustomOps, path)
			_, err = r.call(ctx, request{Op: opCheck})
		}
		if err != nil {
			return blame(ctx, err, "--custom-ops %q: %w; name a shared library that exports RegisterCustomOps", library)
		}
	}
	return nil
}

// cpuModel adds the generation to the name, because a virtual machine may call
// processors with different vector units by one name, such as "AMD EPYC".
func cpuModel() string {
	if cpuid.CPU.Family == 0 || runtime.GOARCH != "amd64" {
		return cpuName()
	}
	return fmt.Sprintf("%s (family %d, model %d)", cpuName(), cpuid.CPU.Family, cpuid.CPU.Model)
}

// blame attributes err to a setting, unless the call was merely interrupted.
func blame(ctx context.Context, err error, format, setting string) error {
	if ctx.Err() != nil {
		return err
	}
	return fault.Inputf(format, setting, err)
}

// Info describes the library, the settings and the processor.
func (r *Runtime) Info() Info { return r.info }

// PID returns the worker's process id, or 0 when it is not running.
func (r *Runtime) PID() int { return r.worker.PID() }

// Fork returns a Runtime with the same settings and a fresh worker of its own.
func (r *Runtime) Fork() *Runtime {
	return &Runtime{options: r.options, setup: r.setup, info: r.info, worker: newWorker(r.options)}
}

// Close ends the worker and with it every session.
func (r *Runtime) Close() error {
	r.worker.Close()
	return nil
}

// Run loads a model, runs it once on each feed and unloads it.
func (r *Runtime) Run(ctx context.Context, path string, level Level, feeds ...Feed) ([][]Output, error) {
	s, err := r.Open(ctx, path, level)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	results := make([][]Output, len(feeds))
	for i, feed := range feeds {
		if results[i], err = s.Run(ctx, feed); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Memory is the worker's use of memory in bytes, or 0 where the system does not tell.
type Memory struct {
	Resident, Peak int64
}

// Memory reports on the worker, once it has loaded the library.
func (r *Runtime) Memory(ctx context.Context) (Memory, error) {
	got, err := r.call(ctx, request{Op: opMemory})
	return got.Memory, err
}

func (r *Runtime) call(ctx context.Context, req request) (reply, error) {
	req.Setup = r.setup
	var got reply
	body, err := encode(req)
	if err != nil {
		return got, err
	}
	limit := r.options.Timeout
	if req.Op == opTime {
		limit += req.Plan.Duration
	}
	if body, err = r.worker.Call(ctx, limit, body); err != nil {
		if errors.Is(err, ErrCrashed) || errors.Is(err, ErrHung) {
			err = fmt.Errorf("ONNX Runtime: %w", err)
		}
		return got, err
	}
	if err := decode(body, &got); err != nil {
		return got, fmt.Errorf("reading the worker's reply: %w", err)
	}
	return got, got.err()
}
