// Command env measures the LLVM environments, and prints Markdown tables.
//
//	go run ./bench/env [flags] [step] [search] [soak] [csmith]
//
// With no name it runs all four. It fails if an episode is lost or a program is
// miscompiled, and never for a time or a return.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

type settings struct {
	clang  *toolchain.Clang
	count  int
	seed   uint64
	budget time.Duration
	only   []string
}

type benchmark struct {
	name  string
	count int
	run   func(context.Context, settings) error
}

func main() {
	burnish.WorkerMain()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench-env:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	all := []benchmark{{"step", 5000, benchStep}, {"search", 1000, benchSearch}, {"soak", 100_000, benchSoak}, {"csmith", 300, benchCsmith}}
	var s settings
	clang := flag.String("clang", "", "the compiler")
	count := flag.Int("n", 0, "the number of steps (step, soak), files (search) or programs (csmith)")
	only := flag.String("only", "", "search only these libraries or files, with commas between")
	flag.Uint64Var(&s.seed, "seed", 0, "fixes the random actions, and is csmith's first seed")
	flag.DurationVar(&s.budget, "budget", 10*time.Second, "the time of each search")
	flag.Parse()
	s.only = strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(all, func(b benchmark) bool { return b.name == name }) {
			return fmt.Errorf("%q is not step, search, soak or csmith; flags come first", name)
		}
	}
	if s.clang, err = toolchain.Find(ctx, *clang); err != nil {
		return err
	}
	fmt.Printf("LLVM %s, %s, %d cores\n", s.clang.Version, strings.TrimSpace(cpuid.CPU.BrandName), runtime.NumCPU())
	for _, b := range all {
		if ctx.Err() == nil && (flag.NArg() == 0 || slices.Contains(flag.Args(), b.name)) {
			s.count = cmp.Or(max(*count, 0), b.count)
			if failure := b.run(ctx, s); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", b.name, failure))
			}
		}
	}
	return err
}

// open makes the environment that all figures are stated for.
func (s settings) open(ctx context.Context, options env.Options) (env.Session, error) {
	options["clang"] = s.clang.Path
	e, err := burnish.Make(ctx, "llvm-autophase-ic-v0", options)
	if err != nil {
		return nil, err
	}
	return e.(env.Session), nil
}

func header(title string, columns ...any) {
	fmt.Printf("\n### %s\n\n", title)
	row(columns...)
	fmt.Println("|" + strings.Repeat(" --- |", len(columns)))
}

func row(cells ...any) {
	for _, cell := range cells {
		if x, ok := cell.(float64); ok {
			cell = fmt.Sprintf("%.3f", x)
		}
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}
