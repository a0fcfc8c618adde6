package irenv

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/target"
)

func TestZZ(t *testing.T) {
	if os.Getenv("ZZ") == "" {
		t.Skip()
	}
	ctx := t.Context()
	e := engine(t, Options{Clang: os.Getenv("ZZ"), Limit: 20e9})
	n, _ := strconv.Atoi(os.Getenv("ZN"))
	s0, _ := strconv.Atoi(os.Getenv("ZS"))
	for seed := s0; seed < s0+n; seed++ {
		for i, p := range corpus.Builtins() {
			if o := os.Getenv("ZP"); o != "" && !strings.HasSuffix(p.Name, o) {
				continue
			}
			first := must(e.Load(ctx, env.Start{Task: p.Name}))
			s := first
			var taken []target.Move
			z := uint64(seed*100 + i)
			if os.Getenv("ZP") != "" {
				z = uint64(seed)
			}
			for _, name := range shuffled(z) {
				if strings.Contains(os.Getenv("ZX"), name+",") {
					continue
				}
				next, err := s.Apply(ctx, target.Move{Name: name})
				if err != nil {
					fmt.Printf("FAILED %s %s: %.200v\n", p.Name, name, err)
					continue
				}
				s = next.(*State)
				taken = append(taken, target.Move{Name: name})
			}
			if err := s.CheckBehaviour(ctx); err != nil {
				for size := len(taken) / 2; size > 0; size /= 2 {
					for end := len(taken); end > 0; end -= size {
						fewer := slices.Concat(taken[:max(end-size, 0)], taken[end:])
						if x, err := first.ApplyAll(ctx, fewer); err == nil && x.(*State).CheckBehaviour(ctx) != nil {
							taken = fewer
						}
					}
				}
				fmt.Printf("WRONG %s %v: %.200v\n", p.Name, taken, err)
			}
			if r, err := s.Replay(ctx, s.CommandLine()); err != nil || r.Hash() != s.Hash() {
				fmt.Println("NONDET", p.Name, z, err)
			}
		}
	}
}

func TestDump(t *testing.T) {
	if os.Getenv("ZZ") == "" {
		t.Skip()
	}
	e := engine(t, Options{Clang: os.Getenv("ZZ")})
	for _, f := range strings.Fields(os.Getenv("ZF")) {
		s := must(e.Load(t.Context(), env.Start{Task: f}))
		os.WriteFile(f+"."+os.Getenv("ZT"), []byte(strings.ReplaceAll(fmt.Sprintln(look(t, s, "Autophase").Ints, look(t, s, "InstCount").Ints), "] [", " ")+look(t, s, "ProgramlJson").Text), 0o644)
	}
	if os.Getenv("ZF") == "" {
		for _, p := range corpus.Builtins() {
			fmt.Println(p.Name, must(e.Load(t.Context(), env.Start{Task: p.Name})).summary.instructions)
		}
	}
}

func TestSeq(t *testing.T) {
	if os.Getenv("ZQ") == "" {
		t.Skip()
	}
	ctx := t.Context()
	var files []struct {
		Name, Path string
		Flags      []string
	}
	json.Unmarshal(must(os.ReadFile(os.Getenv("ZJ"))), &files)
	for _, f := range files {
		e := New(Options{Flags: f.Flags})
		first := must(e.Load(ctx, env.Start{Task: f.Path}))
		oz := must(first.baseline(ctx, "Oz")).summary.instructions
		fmt.Printf("%-22s %6d %6d |", f.Name, first.summary.instructions, oz)
		for _, line := range strings.Split(strings.TrimSpace(string(must(os.ReadFile(os.Getenv("ZQ"))))), "\n") {
			s := first
			for _, part := range strings.Split(line, "/") {
				s = must(s.run(ctx, must(s.compiler.passes.Parse(part))...))
				fmt.Printf(" %.3f", float64(first.summary.instructions-s.summary.instructions)/float64(max(1, first.summary.instructions-oz)))
			}
			fmt.Print(" |")
		}
		fmt.Println()
		e.Close()
	}
}

func TestProbe(t *testing.T) {
	if os.Getenv("ZQ") == "" {
		t.Skip()
	}
	ctx := t.Context()
	var files []struct {
		Name, Path string
		Flags      []string
	}
	json.Unmarshal(must(os.ReadFile(os.Getenv("ZJ"))), &files)
	res := map[string]string{}
	for _, f := range files {
		if !slices.Contains(strings.Fields(os.Getenv("ZP")), f.Name) {
			continue
		}
		e := New(Options{Flags: f.Flags})
		first := must(e.Load(ctx, env.Start{Task: f.Path}))
		lines := strings.Split(string(must(os.ReadFile(os.Getenv("ZQ")))), "\n")
		s := must(first.run(ctx, must(first.compiler.passes.Parse(lines[0]+" "+lines[1]))...))
		s = must(e.Load(ctx, env.Start{Task: write(t, "x.bc", must(s.Bitcode(ctx)))}))
		base := must(s.run(ctx, must(s.compiler.passes.Parse(lines[1]))...)).summary.instructions
		for _, n := range shuffled(0) {
			x := must(s.run(ctx, must(s.compiler.passes.Parse(n))...))
			if x.Hash() == s.Hash() {
				res[n] += "           ."
				continue
			}
			y := must(x.run(ctx, must(s.compiler.passes.Parse(lines[1]))...))
			res[n] += fmt.Sprintf(" %5d/%5d", x.summary.instructions-s.summary.instructions, y.summary.instructions-base)
		}
		e.Close()
	}
	for n, r := range res {
		if strings.ContainsAny(r, "123456789") {
			fmt.Printf("%-26.26s%s\n", n, r)
		}
	}
}
