package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	clangUsage  = "the compiler's `NAME` or path (default $" + toolchain.ClangEnv + ", clang, or the highest clang-N)"
	ortLibUsage = "`PATH` of ONNX Runtime's shared library or its folder"
	optionUsage = "set one of the environment's options, as `NAME=VALUE`; repeatable"
	reportUsage = "write an HTML report to `FILE`"
)

// seedFlag adds --seed.
func seedFlag(f *pflag.FlagSet, n *uint64) {
	f.Var((*seed)(n), "seed", "seed `N` of all random choices")
}

// jobsFlag adds -j and --jobs, the number of cores. It is also spelt --threads, which
// in the help is kept for the threads of a model that is being timed.
func jobsFlag(f *pflag.FlagSet, n *int) {
	f.VarP((*counter)(n), "jobs", "j", "use at most `N` cores (default all)")
	f.VarPF((*counter)(n), "threads", "", "").Hidden = true
}

// In Options a zero means the default, so the flag types below refuse a zero
// that the user typed, or store it as another number.

// budget is a duration, or a bare number of seconds.
type budget time.Duration

func (b *budget) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d <= 0 {
		return errors.New("give a time such as 30s or 5m")
	}
	*b = budget(d)
	return nil
}

// String gives "0" for zero, which pflag takes for no default.
func (b *budget) String() string {
	if d := time.Duration(*b); d > time.Minute && d%time.Minute == 0 {
		return fmt.Sprintf("%.0fm", d.Minutes())
	} else if d != 0 {
		return fmt.Sprintf("%gs", d.Seconds())
	}
	return "0"
}

func (*budget) Type() string { return "duration" }

// counter is a whole number of at least 1. A large one may be spelt 1e6 or 200_000.
type counter int

func (c *counter) Set(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n != math.Trunc(n) || n < 1 || n > min(1e15, math.MaxInt) {
		return errors.New("give a whole number of at least 1")
	}
	*c = counter(n)
	return nil
}

func (c *counter) String() string { return strconv.Itoa(int(*c)) }
func (*counter) Type() string     { return "int" }

type positive float64

func (p *positive) Set(text string) error {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || v <= 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return errors.New("give a number above 0")
	}
	*p = positive(v)
	return nil
}

func (p *positive) String() string { return strconv.FormatFloat(float64(*p), 'g', -1, 64) }
func (*positive) Type() string     { return "float" }

// allowance is a number of bytes, and negative for none.
type allowance int

func (a *allowance) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return errors.New("give a number of bytes, or 0 for none")
	}
	if *a = allowance(n); n == 0 {
		*a = -1
	}
	return nil
}

func (a *allowance) String() string { return strconv.Itoa(max(int(*a), 0)) }
func (*allowance) Type() string     { return "int" }

// patience is a budget that may be zero, for no limit.
type patience budget

func (p *patience) Set(text string) error {
	if d, err := time.ParseDuration(text); err == nil && d == 0 {
		*p = 0
	} else if (*budget)(p).Set(text) != nil {
		return errors.New("give a time such as 10m, or 0 for never")
	}
	return nil
}

func (p *patience) String() string { return (*budget)(p).String() }
func (*patience) Type() string     { return "duration" }
