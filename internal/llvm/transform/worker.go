package transform

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
	"github.com/burnish-rl/burnish/internal/proc"
)

// WorkerMain returns at once unless this process is one of a Pool's workers.
func WorkerMain() { proc.Serve(workerKind, serve) }

func serve(message []byte) []byte {
	var r request
	var reply Reply
	err := gob.NewDecoder(bytes.NewReader(message)).Decode(&r)
	if err == nil {
		err = capi.Load(r.Library, r.Major)
	}
	if err == nil && r.Job.Bitcode != nil {
		w := work{Job: r.Job, reply: &reply}
		err = w.run()
		if w.module != nil {
			w.module.Close()
		}
	}
	if err != nil {
		reply = Reply{Error: err.Error()}
	}
	var answer bytes.Buffer
	_ = gob.NewEncoder(&answer).Encode(reply) // a Reply always encodes, and the parent refuses a short one
	return answer.Bytes()
}

// work is one job in progress.
type work struct {
	Job
	module *capi.Module
	reply  *Reply
	// pinned holds the linkage of definitions that passes must not drop.
	pinned map[string]capi.Linkage
	// loopers are the functions that keep their tail calls.
	loopers map[string]bool
}

func (w *work) run() error {
	if err := w.load(w.Bitcode); err != nil {
		return err
	}
	if w.StripDebug {
		w.module.StripDebugInfo()
	}
	if w.Whole != nil {
		if err := w.whole(); err != nil || w.Whole.Describe || w.Whole.Last {
			return err
		}
	}
	w.findLoopers(w.Steps)
	if w.Probe != nil && len(w.Probe.Only) > 0 {
		if _, err := w.keepOnly(func(name string) bool { return w.Probe.Only[name] }); err != nil {
			return err
		}
	}
	if err := w.steps(w.Steps); err != nil {
		return err
	}
	if w.Probe != nil {
		if left, err := w.probe(); err != nil || left == 0 {
			return err
		}
	}
	if w.Verify {
		if err := w.module.Verify(); err != nil {
			return err
		}
	}
	if w.Count {
		functions, _, _ := describeAll(w.module)
		for _, f := range functions {
			w.reply.Instructions += f.Instructions
		}
		return nil
	}
	var err error
	w.reply.Bitcode, err = w.module.ExactBitcode()
	return err
}

func (w *work) load(bitcode []byte) (err error) {
	if w.module != nil {
		w.module.Close()
	}
	if w.module, err = capi.Parse("module", bitcode); err != nil {
		return err
	}
	w.module.DiscardNames()
	// Relative lookup tables, which passes make for position-independent code, need the small code model.
	w.module.Relocation = capi.Static
	if w.module.HasFlag("PIC Level") && !w.module.HasFlag("Code Model") {
		w.module.Relocation = capi.PIC
	}
	return nil
}

// optionsInForce is what the process was last told.
var optionsInForce []string

func (w *work) passes(pipeline string, options []string) error {
	if pipeline == "" {
		return nil
	}
	if options = slices.Concat(w.Options, options); !slices.Equal(options, optionsInForce) {
		capi.SetOptions(options)
		optionsInForce = options
	}
	if err := w.module.RunPasses(pipeline); err != nil {
		return fmt.Errorf("LLVM refuses the pipeline: %w", err)
	}
	return nil
}

func (w *work) describe(symbols []Symbol) error {
	s := survey(w.module)
	s.Symbols, s.Debug, w.reply.Survey = symbols, w.module.StripDebugInfo(), s
	if err := w.load([]byte("\n")); err != nil {
		return err
	}
	for _, pipeline := range w.Whole.Try {
		if w.passes("function("+pipeline+")", nil) != nil {
			s.Refused = append(s.Refused, pipeline)
		}
	}
	return nil
}

func (w *work) whole() error {
	whole := w.Whole
	var symbols []Symbol
	if whole.Describe {
		symbols = listSymbols(w.module)
		for i, f := range survey(w.module).Functions {
			for _, c := range f.Calls {
				symbols[i].Callees = append(symbols[i].Callees, c.Callee)
			}
		}
	}
	frozen := w.mark(!whole.Describe)
	if err := w.passes(whole.Early, whole.MainOptions); err != nil {
		return err
	}
	if whole.Describe {
		return w.describe(symbols)
	}
	hosts := w.decideInlining(frozen)
	if strings.Contains(whole.Main, "mergefunc") {
		w.keepApart()
	}
	if err := w.passes(whole.Main, whole.MainOptions); err != nil {
		return err
	}
	w.unpin()
	every := map[string][]Step{}
	for f := range definitions(w.module) {
		if frozen[f.Name()] {
			f.Set("nooutline", "")
		} else if hosts[f.Name()] && whole.Tidy != "" {
			every[f.Name()] = append([]Step{{Passes: whole.Tidy}}, whole.Every...)
		} else if len(whole.Every) > 0 && editable(f) {
			every[f.Name()] = whole.Every
		}
	}
	w.findLoopers(every)
	if err := w.steps(every); err != nil {
		return err
	}
	if !whole.KeepMiddle && len(w.Steps) == 0 {
		return nil
	}
	// Steps must find the very module here that they find in an earlier job's Middle.
	middle, err := w.module.ExactBitcode()
	if err != nil {
		return err
	}
	if whole.KeepMiddle {
		w.reply.Middle, w.reply.Survey = middle, survey(w.module)
		w.reply.Survey.Symbols = listSymbols(w.module)
	}
	if len(w.Steps) == 0 {
		return nil
	}
	return w.load(middle)
}
