package burnish

import (
	"errors"
	"strings"
	"testing"
)

func TestCompilerFlags(t *testing.T) {
	const input = "testdata/ledger.c"
	for _, c := range []struct{ flags, compile, output, depends string }{
		{"", "-Oz", "testdata/ledger.opt.o", ""},
		{"-O2 -g -c ./testdata/ledger.c -o x.o -I inc", "-g -I inc -Oz", "x.o", ""},
		{"-ox.o -flto -fno-lto -D -c", "-flto -fno-lto -D -c -Oz", "x.o", ""},
		{"-x c++ testdata/ledger.c -x none", "-x c++ -Oz", "testdata/ledger.opt.o", ""},
		{"-MD -o x.o", "-Oz", "x.o", "x.d: -MD -MQ x.o"},
		{"-MMD -MT all -MF deps/x -o x.o", "-Oz", "x.o", "deps/x: -MMD -MT all"},
	} {
		f, err := readCompilerFlags(strings.Fields(c.flags), input, "", false)
		depends := strings.TrimPrefix(f.dependencyFile+": "+strings.Join(f.dependencies, " "), ": ")
		if err != nil || strings.Join(f.compile, " ") != c.compile || f.output != c.output || depends != c.depends {
			t.Errorf("%q: got %+v, %v", c.flags, f, err)
		}
	}
	for flags, want := range map[string]string{
		"-S": "-S: under it clang writes no object", "-c -E": "-E:", "-emit-llvm": "-emit-llvm:", "-MM": "-MM:", "--version": "--version:",
		"-flto=thin": "-flto=thin: under it clang writes bitcode", "-gsplit-dwarf": "-gsplit-dwarf: burnish cannot follow",
		"testdata/shapes.cpp": "one file at a time", "-xassembler": "-x assembler: only C", "@absent": "@absent", "-o b.o": "both a.o and", "-I": "end in -I with no value",
	} {
		if _, err := readCompilerFlags(strings.Fields(flags), input, "a.o", false); !errors.Is(err, ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", flags, err, want)
		}
	}
}
