package cc

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/target"
)

// The fake engine's only move defines a macro, and its search always finds SMALL. It notes its
// calls in $WORK/calls, and misbehaves as $FAKE says. The real one is tested in package cli.
var fake = engine{fakeRun, fakeRebuild, fakeValidate}

func fakeValidate(moves []target.Move) error {
	if i := slices.IndexFunc(moves, func(m target.Move) bool { return m.Name != "define" }); i >= 0 {
		return fault.Inputf("there is no move %q", moves[i].Name)
	}
	return nil
}

func note(format string, args ...any) {
	if f, err := os.OpenFile(filepath.Join(os.Getenv("WORK"), "calls"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		_, _ = fmt.Fprintf(f, format+"\n", args...)
		_ = f.Close()
	}
}

func fakeCompile(ctx context.Context, o size.Options, moves []target.Move) (toolchain.Output, error) {
	args := slices.Concat(o.Flags, o.OnceFlags, []string{"-c", o.Input, "-o", "-"})
	for _, m := range moves {
		args = append(args, "-D"+m.Arg)
	}
	out, err := toolchain.Run(ctx, toolchain.Command{Path: o.Clang.Path, Args: args})
	if err != nil {
		return out, fault.Inputf("%w", err)
	}
	return out, nil
}

func loaded(object []byte) (content []byte) {
	f, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		panic(err)
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS {
			data, _ := io.ReadAll(s.Open())
			content = append(content, data...)
		}
	}
	return content
}

func fakeRebuild(ctx context.Context, o size.Options, moves []target.Move, fingerprint string) ([]byte, []byte, error) {
	note("rebuild %s", filepath.Base(o.Input))
	out, err := fakeCompile(ctx, o, moves)
	if err == nil && digest(loaded(out.Stdout)) != fingerprint {
		err = shrink.ErrChanged
	}
	return out.Stdout, out.Stderr, err
}

func fakeRun(ctx context.Context, o shrink.Options) (*shrink.Outcome, error) {
	verb, name, moves := "check", filepath.Base(o.Input), o.Moves
	if !o.Locked {
		if verb = "search"; len(moves) == 0 {
			moves = []target.Move{{Name: "define", Arg: "SMALL"}}
		}
	}
	if o.Search == shrink.NoSearch {
		verb = "propose"
	}
	note("%s %s from=%v link=%v exclude=%v stack=%d cores=%d budget=%v flags=%v record=%v policy=%.8s", verb, name, o.Moves, o.Link, o.Exclude, o.StackGrowth, o.Jobs, o.Budget, o.Flags, o.Record != nil, o.Policy.ID())
	defer note("done %s", name)
	base, err := fakeCompile(ctx, o.Options, nil)
	if err != nil {
		return nil, err
	}
	switch os.Getenv("FAKE") {
	case "panic":
		panic("a bug")
	case "error":
		return nil, errors.New("a fault")
	case "spend":
		time.Sleep(o.Budget)
	case "wait":
		_ = os.WriteFile(name+".waiting", nil, 0o644)
		for _, err := os.Stat("go-on"); err != nil && ctx.Err() == nil; _, err = os.Stat("go-on") {
			time.Sleep(2 * time.Millisecond)
		}
	}
	best, err := fakeCompile(context.WithoutCancel(ctx), o.Options, moves)
	if err != nil {
		return nil, err
	}
	if o.Check != nil {
		if err := o.Check(ctx, base.Stdout); err != nil {
			return nil, fault.Inputf("on clang's own object, %w", err)
		}
		if o.Check(ctx, best.Stdout) != nil {
			best, moves = base, nil
		}
	}
	before, after := len(loaded(base.Stdout)), len(loaded(best.Stdout))
	return &shrink.Outcome{
		Object: best.Stdout, Improved: after < before, Diagnostics: base.Stderr, Moves: moves, Fingerprint: digest(loaded(best.Stdout)), Applied: len(o.Moves),
		Before: size.Measure{Bytes: before, Kept: before}, After: size.Measure{Bytes: after, Kept: after, StackGrowth: 8, GrowthAt: "main"},
		Checks: []string{"symbols"}, Behaviour: o.Check != nil && moves != nil, Disturbed: os.Getenv("FAKE") == "disturbed",
	}, nil
}
