package adapt

import (
	"slices"
	"strings"
	"testing"
)

func TestOptionsThatCouldRunOrWriteAreRefused(t *testing.T) {
	for _, line := range []string{
		"-fplugin=x.so", "-fpass-plugin=x.so", "-fplugin-arg-a-b", "-Xclang -load -Xclang x.so", "-Xclang=-load", "-Xclang -include", "-Xpreprocessor -load",
		"-Wp,-load,x.so", "-Wp,-DA,-MD,out", "-Wp,-MD,out", "-Wp,-D,-load", "-Wa,-a=out", "-Xassembler x", "-mllvm -load=x.so", "-mllvm=-stats", "-mmlir x",
		"-B.", "-B bin", "--prefix=bin", "-fno-integrated-as", "-no-integrated-as", "-ccc-gcc-name x", "--config x.cfg", "--config=x", "-specs=x",
		"@more", "-I @more", "-o out", "-oout", "-MD", "-MF out", "-MJ out", "-save-temps", "-ftime-trace", "-fstack-usage", "--serialize-diagnostics out",
		"-gsplit-dwarf", "-gen-reproducer", "-fmodules", "-module-dependency-dir out", "-fcrash-diagnostics-dir=out", "-working-directory x",
		"--target=nvptx64", "--target=arm/../../x", "-target xcore", "--driver-mode=cl", "-cc1", "-include-pch x", "-flto", "-fsyntax-only", "other.c",
		"--include-directory-after -I -fplugin=x.so", "-I -fplugin=x.so", "-Xclang -include -Xclang -load", "-x cuda", "-", "--", "-I",
	} {
		if flags, refused := safeFlags(append([]string{"-Oz"}, strings.Fields(line)...)); refused == "" {
			t.Errorf("%s passes, as %q", line, flags)
		}
	}
}

func TestAnOrdinaryBuildKeepsItsOptions(t *testing.T) {
	for line, want := range map[string]string{
		"-Oz -g -std=gnu11 -DA=1 -D B -UC -I../inc -isystem /usr/x -include conf.h -Wall -Wno-error=int-conversion -pthread -fPIC -fno-strict-aliasing": "",
		"--target=thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard -ffunction-sections --sysroot=/opt/arm -Wp,-D_FORTIFY_SOURCE=2":                  "",
		"--driver-mode=g++ -x c++ -target x86_64-linux-gnu -fno-exceptions -fno-rtti -fvisibility=hidden -ffile-prefix-map=/a=. -fno-lto":               "",
		"-Os -pipe -fdiagnostics-color=always -fuse-ld=/x/ld -Wl,-plugin,x.so -lm":                                                                      "-Os",
		"-Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang a.h -Xclang -fno-pch-timestamp":                                                    "-include a.h",
	} {
		if want == "" {
			want = line
		}
		if flags, refused := safeFlags(strings.Fields(line)); !slices.Equal(flags, strings.Fields(want)) {
			t.Errorf("%s\ngives %q, and %q is refused", line, flags, refused)
		}
	}
}
