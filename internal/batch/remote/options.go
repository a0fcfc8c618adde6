package remote

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/size"
)

// Option is one of clang's options, such as {"-mcpu", "cortex-m4"} or {"-mthumb", ""}.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}

// The allow-list. No option on it names a file or a program, or passes on words of the task's choice.
const (
	plainSwitches = `-O -O0 -O1 -O2 -O3 -O4 -Os -Oz -Og -Ofast -pthread -static -nostdlib -ansi
		-g -g0 -g1 -g2 -g3 -ggdb -ggdb0 -ggdb1 -ggdb2 -ggdb3 -glldb -gmlt -gline-tables-only -gdwarf -gdwarf-2 -gdwarf-3 -gdwarf-4 -gdwarf-5
		-gdwarf32 -gdwarf64 -gcolumn-info -gno-column-info -gstrict-dwarf -gno-strict-dwarf -gz
		-m16 -m32 -m64 -mx32 -marm -msoft-float -mhard-float -mlittle-endian -mbig-endian -mgeneral-regs-only -mcmse -mpure-code
		-fno-lto -fno-fat-lto-objects -fhosted -ffreestanding -Wa,--noexecstack -Wa,--fatal-warnings -Wa,-mthumb`

	// mSwitches follow -m or -mno-. Those of -f are argv.Switches.
	mSwitches = `thumb unaligned-access strict-align long-calls movt implicit-float execute-only restrict-it outline outline-atomics
		relax save-restore red-zone omit-leaf-frame-pointer stackrealign retpoline speculative-load-hardening fix-cortex-a53-835769
		80387 x87 mmx sse sse2 sse3 ssse3 sse4 sse4.1 sse4.2 avx avx2 avx512f avx512bw avx512cd avx512dq avx512vl fma f16c
		bmi bmi2 lzcnt popcnt movbe aes pclmul sha crc crc32 adx cx16 xsave rdrnd rdseed`

	// llvmOptions may follow -mllvm, beside those that moves set.
	llvmOptions = `inline-threshold inlinehint-threshold inline-instr-cost enable-machine-outliner enable-misched
		enable-global-merge enable-shrink-wrap unroll-threshold align-all-functions align-all-blocks`

	word   = `[A-Za-z0-9][A-Za-z0-9_.+-]{0,127}`
	number = `[0-9]{1,9}`
)

// valued gives the pattern of each option's value. Only these machines' assembly is screened.
var valued = sync.OnceValue(func() map[string]*regexp.Regexp {
	table := map[string]*regexp.Regexp{}
	for pattern, names := range map[string]string{
		`(x86_64|i[3-6]86|arm|thumb|aarch64|riscv)[A-Za-z0-9_.-]{0,64}`: "--target",
		word: `-march -mcpu -mtune -mfpu -mfloat-abi -mabi -meabi -mcmodel -mfpmath -mtp -mbranch-protection -msign-return-address
			-mharden-sls -mfunction-return -mframe-chain -mimplicit-it -Wa,-mimplicit-it -mstack-protector-guard -mtls-dialect -gz
			-fvisibility -ftls-model -ffp-contract -ffp-model -ffp-exception-behavior -fexcess-precision -fdenormal-fp-math
			-fcf-protection -ftrivial-auto-var-init -fzero-call-used-regs -fstrict-flex-arrays -flax-vector-conversions`,
		number: `-msmall-data-limit -mregparm -mstack-alignment -mprefer-vector-width -falign-functions -falign-loops -fpack-struct
			-fmax-type-align -ftemplate-depth -fconstexpr-depth -fconstexpr-steps -fbracket-depth`,
		`posix`:                       "-mthread-model",
		`[a-z][a-z-]*=` + number:      "--param",
		`[rxwad][0-9]{1,2}`:           "-ffixed-",
		`[A-Za-z_][A-Za-z0-9_]{0,63}`: "-fno-builtin-",
		`--?[a-z0-9-]+(=(-?` + number + `|true|false|always|never))?`: "-mllvm",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = regexp.MustCompile(`^(` + pattern + `)$`)
		}
	}
	return table
})

// The options whose value is a word of its own, and those that are joined to it with no equals sign.
var (
	separate = []string{"-mllvm", "-meabi", "-mthread-model", "--param"}
	joined   = []string{"-ffixed-", "-fno-builtin-"}
)

func among(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func (o Option) allowed() bool {
	if o.Value != "" {
		pattern := valued()[o.Name]
		name, _, _ := strings.Cut(strings.TrimLeft(o.Value, "-"), "=")
		return pattern != nil && pattern.MatchString(o.Value) &&
			!strings.HasPrefix(o.Value, "native") && // which is another processor on each machine
			(o.Name != "-mllvm" || size.IsSetting(o.Value) || among(llvmOptions, name))
	}
	if name, ok := strings.CutPrefix(o.Name, "-f"); ok && o.Name != "-fno-integrated-as" && among(argv.Switches, strings.TrimPrefix(name, "no-")) {
		return true
	}
	name, ok := strings.CutPrefix(o.Name, "-m")
	return ok && among(mSwitches, strings.TrimPrefix(name, "no-")) || among(plainSwitches, o.Name)
}

func (o Option) words() []string {
	switch {
	case o.Value == "" || slices.Contains(joined, o.Name):
		return []string{o.Name + o.Value}
	case slices.Contains(separate, o.Name):
		return []string{o.Name, o.Value}
	}
	return []string{o.Name + "=" + o.Value}
}

// spell builds clang's arguments, or returns an input error for an option that is not on the allow-list.
func spell(options []Option) (flags []string, err error) {
	for _, o := range options {
		if !o.allowed() {
			return nil, fault.Inputf("a worker takes no %s", strings.Join(o.words(), " "))
		}
		flags = append(flags, o.words()...)
	}
	return flags, nil
}

// frontEndOnly lists the options, beside the preprocessor's, whose whole effect is in the bitcode.
const frontEndOnly = `-std=* --std* -stdlib=* --stdlib* --gcc-toolchain=* -gcc-toolchain --gcc-install-dir=* -resource-dir* --driver-mode=g*
	-fpch-* -fno-pch-* -finput-charset=* -fexec-charset=* -frandom-seed=* -fgnuc-version=* -no-canonical-prefixes -canonical-prefixes`

// Options returns what a worker must know of a compile's flags. The error names one that it would refuse.
func Options(flags []string) (options []Option, err error) {
	call := argv.Parse(flags)
	if call.Odd != "" {
		return nil, fmt.Errorf("a worker takes no %s", call.Odd)
	}
	for _, a := range call.Of(argv.Code, argv.StackUsage, argv.Input) {
		// An -Xclang that is not odd is about a precompiled header.
		if !a.Is(frontEndOnly) && !a.Is("-Xclang") {
			options = append(options, optionOf(a))
		}
	}
	_, err = spell(options)
	return options, err
}

func optionOf(a argv.Arg) Option {
	name := a.Words[0]
	if name == "-target" {
		return Option{"--target", a.Value()}
	} else if len(a.Words) > 1 {
		return Option{name, a.Value()}
	}
	for _, prefix := range joined {
		if value, ok := strings.CutPrefix(name, prefix); ok {
			return Option{prefix, value}
		}
	}
	if name, value, _ := strings.Cut(name, "="); value != "" {
		return Option{name, value}
	}
	return Option{Name: name}
}
