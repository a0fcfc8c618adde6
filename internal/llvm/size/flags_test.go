package size

import (
	"strings"
	"testing"
)

func TestAnOptionsValueIsNoOption(t *testing.T) {
	f := readFlags("a.c", strings.Fields("-Os -I -Oz -D -xir -include -p -mllvm -fropi -mllvm=-a"))
	if f.isIR || f.unsupported() != "" || f.needDriver() || strings.Join(f.forPipeline(), " ") != "-Os -mllvm -fropi -mllvm=-a" || len(f.valuesOf("-mllvm")) != 2 {
		t.Errorf("got IR %v, unsupported %q, the pipeline's %q and LLVM's %q", f.isIR, f.unsupported(), f.forPipeline(), f.valuesOf("-mllvm"))
	}
	for line, want := range map[string]bool{"-a.bc": true, "a.txt -x ir": true, "a.ll -xc": false, "a.ll -x c -x none": true} {
		words := strings.Fields(line)
		if got := readFlags(words[0], words[1:]).isIR; got != want {
			t.Errorf("%s: IR is %v", line, got)
		}
	}
}
