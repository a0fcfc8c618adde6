package guard

import (
	"strings"
	"testing"
)

func TestAssemblyThatCouldReadAFile(t *testing.T) {
	call := func(text string) string {
		return `  call void asm sideeffect "` + text + `", "i,~{memory}"(ptr @f)` + "\n"
	}
	for ir, want := range map[string]string{
		call(`cpsid i`) + call(`msr primask, $0\0A\09isb`):      "",
		call(`.L${:uid}: movl $$1, ${0:k}`):                     "",
		`@s = constant [8 x i8] c".incbin\00"`:                  "",
		`module asm "movl $1, %eax"`:                            "",
		`module asm ".incbin \22a.bin\22"`:                      "incbin",
		call(`nop; .INCLUDE \22a.s\22`):                         ".INCLUDE",
		call(`.macro m a\0A.endm`):                              ".macro",
		call(`.irp a, bin`):                                     ".irp",
		call(`mov$(l$|$) $0`):                                   "$(",
		call(`nop\0Alabel: ${0:c} 1`):                           "in place of an instruction",
		call(`.inc${0:c} 1`):                                    "in place of an instruction",
		`@"a\22b" = global i8 0` + "\n" + call(`.long $0`):      "a quote",
		`@"a;b" = global i8 0` + "\n" + call(`.long $0`):        "end of a statement",
		`@"a*/b" = global i8 0` + "\n" + call(`.long $0`):       "end of a statement",
		`@"\01_Z1f$_0" = global i8 0` + "\n" + call(`.long $0`): "",
		`  %"x asm " =` + call(`.incbin \22a.bin\22`):           "incbin",
	} {
		if got := unsafeAssembly(ir); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\ngot %q, want %q", ir, got, want)
		}
	}
}
