package toolchain

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	if linked := linkedLibrary(binary); linked != "" {
		system, _ := filepath.Glob("/usr/lib/*-linux-*") // the pattern is well formed
		return firstFile(append(append(dirs, system...), "/usr/lib64", "/usr/lib"), linked)
	}
	majorMinor := c.Version[:max(strings.LastIndex(c.Version, "."), 0)]
	return firstFile(dirs, "libLLVM.so."+majorMinor, fmt.Sprintf("libLLVM-%d.so", c.Major), "libLLVM.dylib")
}

func linkedLibrary(binary string) string {
	file, err := elf.Open(binary)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	needed, _ := file.ImportedLibraries()
	for _, name := range needed {
		if strings.HasPrefix(name, "libLLVM.") || strings.HasPrefix(name, "libLLVM-") {
			return name
		}
	}
	return ""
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
