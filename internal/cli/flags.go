package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is a heading of a command's help, and a function that adds the flags below it.
type flagGroup struct {
	heading string
	add     func(*pflag.FlagSet)
}

func groupFlags(cmd *cobra.Command, groups ...flagGroup) {
	sets := make([]*pflag.FlagSet, len(groups))
	for i, g := range groups {
		sets[i] = &pflag.FlagSet{}
		g.add(sets[i])
		cmd.Flags().AddFlagSet(sets[i])
	}
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		text := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
		for i, g := range groups {
			text += "\n" + g.heading + ":\n" + sets[i].FlagUsages()
		}
		_, err := fmt.Fprint(cmd.OutOrStderr(), text, "\nGlobal Flags:\n", cmd.InheritedFlags().FlagUsages())
		return err
	})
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

func (b *budget) String() string {
	return strconv.FormatFloat(time.Duration(*b).Seconds(), 'g', -1, 64)
}
func (*budget) Type() string { return "duration" }

type counter int

func (c *counter) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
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
