package guard

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// The limits on printing a module, which are far above what a source needs.
const (
	printTime  = 5 * time.Minute
	printBytes = 1 << 30
)

// Assembly returns an input error if a module's inline assembly could read a file of this machine.
// Printing IR as text is the one way through clang that does not run the assembler's parser.
// It knows the syntax of x86, Arm, AArch64 and RISC-V, and the flags must have been checked.
func Assembly(ctx context.Context, clang *toolchain.Clang, bitcode []byte, flags []string) error {
	out, err := printIR(ctx, clang, bitcode, append(slices.Clone(flags), "-w"))
	if err != nil {
		return err
	}
	return safeAssembly(out)
}

// Module is Assembly for a module that will be compiled for the target that it names itself. That
// may have any syntax, so a module for another target than clang's own may have no assembly at all.
func Module(ctx context.Context, clang *toolchain.Clang, bitcode []byte) error {
	out, err := printIR(ctx, clang, bitcode, []string{"-Woverride-module"})
	if err != nil {
		return err
	}
	if bytes.Contains(out.Stderr, []byte("-Woverride-module")) && anyAssembly.Match(out.Stdout) {
		return fault.Inputf("it has inline assembly for another target than %s", clang.Triple)
	}
	return safeAssembly(out)
}

func printIR(ctx context.Context, clang *toolchain.Clang, bitcode []byte, flags []string) (toolchain.Output, error) {
	out, err := toolchain.Run(ctx, toolchain.Command{
		Path: clang.Path, Args: slices.Concat(flags, strings.Fields("-Qunused-arguments -S -emit-llvm -Xclang -disable-llvm-passes -x ir - -o -")),
		Stdin: bitcode, Limit: printTime, MaxOutput: printBytes,
	})
	if exit, refused := errors.AsType[*toolchain.ExitError](err); refused && exit.Status > 0 {
		first, _, _ := strings.Cut(exit.Error(), "\n")
		err = fault.Inputf("clang refuses the task: %s", first)
	}
	return out, err
}

func safeAssembly(out toolchain.Output) error {
	if found := unsafeAssembly(string(out.Stdout)); found != "" {
		return fault.Inputf("its inline assembly has %s, with which it could read a file", found)
	}
	return nil
}

var (
	anyAssembly = regexp.MustCompile(`\basm( \w+)*\s+"`)
	// beforeAssembly ends the IR before a string of assembly: a call's, the module's, or one more line of the module's.
	beforeAssembly = regexp.MustCompile(`(\basm( \w+)* |\n\s*)$`)
	escape         = regexp.MustCompile(`\\[0-9A-Fa-f]{2}|\\\\`)
	// reading matches the directives that read a file, and all that can put a directive together from pieces.
	reading = regexp.MustCompile(`(?i)incbin|\.include|\.(alt)?macro|\.irpc?|\.rept?\b|\$[(|)]`)
	operand = regexp.MustCompile(`\$\{[^}]*\}?`)
	// A statement can begin after each boundary, and an operand may stand only after a mnemonic.
	boundary = regexp.MustCompile(`[\n\r;:]|\*/|%%`)
	mnemonic = regexp.MustCompile(`^\s*[\w.]+[ \t]`)
)

// unsafeAssembly names what it first finds in printed IR that may open a file, or is empty.
// An operand is replaced by a symbol's name, which must neither become a directive nor begin a statement.
// The quotes that an odd name is given do not prevent that, since they may close a string of the assembly's.
func unsafeAssembly(ir string) string {
	var before string
	var inString, hasOperands, oddName bool
	for piece := range strings.SplitSeq(ir, `"`) { // IR spells a quote within a string as \22
		if inString = !inString; inString {
			before = piece[max(len(piece)-80, 0):]
			continue
		}
		if strings.HasSuffix(before, "@") {
			name := unescaped(piece)
			oddName = oddName || strings.ContainsAny(name, `\"`) || boundary.MatchString(name)
		}
		if !beforeAssembly.MatchString(before) {
			continue
		}
		text := unescaped(piece)
		if found := reading.FindString(text); found != "" {
			return found
		}
		if strings.HasSuffix(before, "module asm ") { // which has no operands
			continue
		}
		text = operand.ReplaceAllString(strings.NewReplacer("$$", "#", "${:uid}", "0").Replace(text), "$$")
		for _, statement := range boundary.Split(text, -1) {
			if strings.Contains(statement, "$") {
				if hasOperands = true; !mnemonic.MatchString(statement) {
					return "an operand in place of an instruction"
				}
			}
		}
	}
	if hasOperands && oddName {
		return "operands, and a symbol whose name has a quote or the end of a statement"
	}
	return ""
}

func unescaped(text string) string {
	return escape.ReplaceAllStringFunc(text, func(code string) string {
		if char, err := hex.DecodeString(code[1:]); err == nil {
			return string(char)
		}
		return `\`
	})
}
