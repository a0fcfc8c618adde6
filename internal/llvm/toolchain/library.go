package toolchain

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// findLibrary returns the libLLVM that a clang binary links, or else the one
// installed beside it. Another of the same number will not do: vendors' forks differ.
func findLibrary(binary string, c *Clang) string {
	if c.Major < Oldest {
		return ""
	}
	prefix := filepath.Dir(filepath.Dir(binary))
	dirs := []string{filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64")}
	if linked, ok := linkedLibrary(binary, dirs); ok {
		return linked
	}
	majorMinor := c.Version[:max(strings.LastIndex(c.Version, "."), 0)]
	return firstFile(dirs, "libLLVM.so."+majorMinor, fmt.Sprintf("libLLVM-%d.so", c.Major), "libLLVM.dylib")
}

// linkedLibrary reports whether a binary links libLLVM, and finds it much as
// the loader does: on the binary's own search path, then in dirs and the system's folders.
func linkedLibrary(binary string, dirs []string) (string, bool) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }() // it was only read
	needed, _ := file.ImportedLibraries()
	i := slices.IndexFunc(needed, func(name string) bool {
		return strings.HasPrefix(name, "libLLVM.") || strings.HasPrefix(name, "libLLVM-")
	})
	if i < 0 {
		return "", false
	}
	var own []string
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(binary), "${ORIGIN}", filepath.Dir(binary))
	for _, tag := range []elf.DynTag{elf.DT_RUNPATH, elf.DT_RPATH} {
		lists, _ := file.DynString(tag) // a binary need not have one
		own = append(own, filepath.SplitList(origin.Replace(strings.Join(lists, ":")))...)
	}
	system, _ := filepath.Glob("/usr/lib/*-linux-*") // the pattern is well formed
	for _, dir := range slices.Concat(own, dirs, system, []string{"/usr/local/lib", "/usr/lib64", "/usr/lib"}) {
		if path := filepath.Join(dir, needed[i]); filepath.IsAbs(dir) && isFor(file.Machine, path) {
			return path, true
		}
	}
	return "", true
}

// isFor tells a library from its 32-bit twin, which graphics drivers bring.
func isFor(machine elf.Machine, path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	return file.Machine == machine
}

func firstFile(dirs []string, names ...string) string {
	for _, dir := range dirs {
		for _, name := range names {
			if path := filepath.Join(dir, name); exists(path) {
				return path
			}
		}
	}
	return ""
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	var head [2]byte
	_, err = io.ReadFull(file, head[:])
	return err == nil && string(head[:]) == "#!"
}
