package irenv

import (
	"bytes"
	"context"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/target"
)

// sizeKey names some IR, and the program that it is linked as, if it is linked.
type sizeKey struct {
	ir      target.Digest
	program string
}

// objectSize compiles the state as CompilerGym does, with clang -c and no -O.
func (s *State) objectSize(ctx context.Context) (int64, error) {
	return s.size(ctx, "", func(bitcode []byte) ([]byte, error) {
		args := []string{"-w", "-fno-crash-diagnostics", "-x", "ir", "-", "-c", "-o", "-"}
		if s.triple != "" { // or clang would put its own in the module's place
			args = append(args, "--target="+s.triple)
		}
		out, err := toolchain.Run(ctx, toolchain.Command{Path: s.compiler.Path, Args: args, Stdin: bitcode, Limit: s.engine.pool.limit})
		return out.Stdout, err
	})
}

// programSize is objectSize for a program that cannot be linked.
func (s *State) programSize(ctx context.Context) (int64, error) {
	if !s.program.Runnable() {
		return s.objectSize(ctx)
	}
	return s.size(ctx, s.program.Name, func(bitcode []byte) ([]byte, error) {
		executable, err := s.program.Link(ctx, s.compiler.Clang, bitcode)
		if err != nil {
			return nil, err
		}
		defer executable.Close()
		return os.ReadFile(executable.Path())
	})
}

func (s *State) size(ctx context.Context, program string, build func(bitcode []byte) ([]byte, error)) (int64, error) {
	key := sizeKey{s.Hash(), program}
	if n, ok := s.engine.sizes.Get(key); ok {
		return n, nil
	}
	bitcode, err := s.Bitcode(ctx)
	if err != nil {
		return 0, err
	}
	file, err := build(bitcode)
	if err != nil {
		return 0, fmt.Errorf("generating code for %s: %w", s.program.Name, err)
	}
	n, err := textSize(file)
	if err == nil {
		s.engine.sizes.Add(key, n)
	}
	return n, err
}

// textSize is the first column that llvm-size prints. In ELF that is all that is
// loaded and not written to, constants and unwind tables included.
func textSize(file []byte) (n int64, err error) {
	if f, err := elf.NewFile(bytes.NewReader(file)); err == nil {
		for _, s := range f.Sections {
			if s.Flags&elf.SHF_ALLOC != 0 && (s.Flags&elf.SHF_EXECINSTR != 0 || s.Flags&elf.SHF_WRITE == 0) {
				n += int64(s.Size)
			}
		}
		return n, nil
	}
	if f, err := macho.NewFile(bytes.NewReader(file)); err == nil {
		for _, s := range f.Sections {
			if s.Seg == "__TEXT" {
				n += int64(s.Size)
			}
		}
		return n, nil
	}
	if f, err := pe.NewFile(bytes.NewReader(file)); err == nil {
		for _, s := range f.Sections {
			if s.Characteristics&pe.IMAGE_SCN_CNT_CODE != 0 {
				n += int64(s.Size)
			}
		}
		return n, nil
	}
	return 0, errors.New("text size is measured only in ELF, Mach-O and COFF files")
}

// execute links the state, and runs it some number of times.
func (s *State) execute(ctx context.Context, runs int) (linking time.Duration, outcomes []corpus.Outcome, err error) {
	bitcode, err := s.Bitcode(ctx)
	if err != nil {
		return 0, nil, err
	}
	start := time.Now()
	executable, err := s.program.Link(ctx, s.compiler.Clang, bitcode)
	if err != nil {
		return 0, nil, err
	}
	defer executable.Close()
	linking, outcomes = time.Since(start), make([]corpus.Outcome, runs)
	for i := range outcomes {
		if outcomes[i], err = executable.Run(ctx); err != nil {
			return 0, nil, err
		}
		if i > 0 {
			outcomes[i].Output = nil // one copy is enough
		}
	}
	return linking, outcomes, nil
}

// runtimes returns seconds, and none for a program that cannot run.
func (s *State) runtimes(ctx context.Context) ([]float32, error) {
	if !s.program.Runnable() {
		return nil, nil
	}
	o := &s.engine.options
	_, outcomes, err := s.execute(ctx, o.Warmups+max(o.Runs, 1))
	if err != nil {
		return nil, err
	}
	var seconds []float32
	for _, outcome := range outcomes[o.Warmups:] {
		seconds = append(seconds, float32(outcome.Elapsed.Seconds()))
	}
	return seconds, nil
}

func (s *State) buildtimes(ctx context.Context) ([]float32, error) {
	if !s.program.Runnable() {
		return nil, nil
	}
	linking, _, err := s.execute(ctx, 0)
	return []float32{float32(linking.Seconds())}, err
}
