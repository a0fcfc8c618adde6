// Package toolchain finds the user's clang and the libLLVM that belongs to it,
// and runs compilers under limits. It knows nothing of IR or of searches.
package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/llvm/install"
)

const (
	// ClangEnv names the clang to use when the caller names none.
	ClangEnv = "BURNISH_CLANG"
	// LibraryEnv names libLLVM, or is "none" to do without it.
	LibraryEnv = "BURNISH_LIBLLVM"
	// Oldest is the first version whose C API runs pass pipelines as burnish needs.
	Oldest = 14
	newest = 40 // the highest N for which clang-N is looked for

	versionLimit = time.Minute
)

// ErrNotClang is matched by the error for a compiler that runs, but is another one.
var ErrNotClang = errors.New("is not clang")

// ErrNoClang is matched by the error for a machine with no clang, when none was named.
var ErrNoClang = errors.New("no clang was found")

// Clang is one installed compiler.
type Clang struct {
	// Path is the program to run. Links are not followed, since its name selects C or C++.
	Path string `json:"path"`
	// Version is as in "19.1.7", and Build is the first line of --version.
	Version string `json:"version"`
	Major   int    `json:"major"`
	Build   string `json:"build"`
	// Triple is the default target.
	Triple string `json:"triple"`
	// Dir holds the real binary and its companion tools.
	Dir string `json:"dir"`
	// Library is the libLLVM of the same build, or empty when there is none.
	Library string `json:"library,omitempty"`
}

// Find returns the compiler of this name or path. For an empty name it takes
// BURNISH_CLANG, then clang, then the highest clang-N on the PATH, then the one
// that `burnish setup llvm` installed.
func Find(ctx context.Context, name string) (*Clang, error) {
	if err := Supported(); err != nil {
		return nil, err
	}
	path, err := locate(cmp.Or(name, os.Getenv(ClangEnv)))
	if err != nil {
		return nil, err
	}
	c, err := identify(ctx, path)
	if err != nil {
		return nil, err
	}
	c.Path = path
	switch named := os.Getenv(LibraryEnv); named {
	case "none":
		c.Library = ""
	case "":
	default:
		if !exists(named) {
			return nil, fault.Inputf("%s=%s: there is no such file; name libLLVM, or say none", LibraryEnv, named)
		}
		if c.Library, err = filepath.Abs(named); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func locate(name string) (string, error) {
	names := []string{name}
	if name == "" {
		names = []string{"clang"}
		for n := newest; n >= Oldest; n-- {
			names = append(names, "clang-"+strconv.Itoa(n))
		}
	}
	for _, n := range names {
		if path, err := exec.LookPath(n); err == nil {
			return filepath.Abs(path)
		}
	}
	if name != "" {
		return "", fault.Inputf("%s: there is no such compiler; check its name or the PATH", name)
	}
	if path := install.Clang(); path != "" {
		return path, nil
	}
	return "", fault.Inputf("%w; run `burnish setup llvm`, install it yourself (`apt install clang-19` on Debian), or set %s", ErrNoClang, ClangEnv)
}

var (
	versionLine = regexp.MustCompile(`(?m)^.*clang version ((\d+)[.\d]*).*$`)
	targetLine  = regexp.MustCompile(`(?m)^Target: (\S+)`)
	dirLine     = regexp.MustCompile(`(?m)^InstalledDir: (.+?)\r?$`)
)

// identify asks the compiler what it is. A build asks once for each file, so the
// answer is kept for as long as the binary is unchanged.
func identify(ctx context.Context, path string) (*Clang, error) {
	actual, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	var c Clang
	if data, ok := recall(path, "identity"); ok && json.Unmarshal(data, &c) == nil {
		if !exists(c.Library) { // it may have been installed or removed since
			c.Library = findLibrary(actual, &c)
		}
		return &c, nil
	}
	out, err := Run(ctx, Command{Path: path, Args: []string{"--version"}, Limit: versionLimit})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	version := versionLine.FindStringSubmatch(string(out.Stdout))
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fault.Inputf("%s %w, or is broken: --version fails with %q; name a clang with %s", path, ErrNotClang, cause, ClangEnv)
	}
	if version == nil {
		return nil, fault.Inputf("%s %w; name a clang with %s", path, ErrNotClang, ClangEnv)
	}
	c = Clang{Version: version[1], Build: strings.TrimSpace(version[0]), Dir: filepath.Dir(actual)}
	c.Major, _ = strconv.Atoi(version[2]) // the pattern admits only digits
	if m := targetLine.FindSubmatch(out.Stdout); m != nil {
		c.Triple = string(m[1])
	}
	// A wrapper such as ccache's link stands elsewhere, and may lead to another compiler tomorrow.
	wrapped := !strings.Contains(filepath.Base(actual), "clang") || isScript(actual)
	if m := dirLine.FindSubmatch(out.Stdout); m != nil && wrapped {
		actual = installedBinary(string(m[1]), c.Major)
		c.Dir = filepath.Dir(actual)
	}
	c.Library = findLibrary(actual, &c)
	if data, err := json.Marshal(c); err == nil && !wrapped {
		remember(path, "identity", data)
	}
	return &c, nil
}

func installedBinary(dir string, major int) string {
	for _, name := range []string{"clang-" + strconv.Itoa(major), "clang"} {
		if actual, err := filepath.EvalSymlinks(filepath.Join(dir, name)); err == nil {
			return actual
		}
	}
	return filepath.Join(dir, "clang")
}

// Tool returns a program that is installed with this clang, such as opt or llvm-stress.
func (c *Clang) Tool(name string) (string, error) {
	versioned := name + "-" + strconv.Itoa(c.Major)
	for _, candidate := range []string{filepath.Join(c.Dir, name), filepath.Join(c.Dir, versioned), versioned} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fault.Inputf("%s was not found beside %s; install it (`apt install llvm-%d` on Debian, llvm-tools on conda-forge)", name, c.Path, c.Major)
}

// Remembered returns the answer to a question about this compiler, from the
// user's cache if it has been asked before.
func (c *Clang) Remembered(question string, ask func() ([]byte, error)) ([]byte, error) {
	question = c.Build + "\x00" + question
	if answer, ok := recall(c.Path, question); ok {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		remember(c.Path, question, answer)
	}
	return answer, err
}

func answerFile(binary, question string) (string, bool) {
	info, err := os.Stat(binary)
	cache, cacheErr := home.Cache()
	if err != nil || cacheErr != nil {
		return "", false
	}
	actual, _ := filepath.EvalSymlinks(binary) // Stat has just followed the links
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d %q", binary, actual, info.Size(), info.ModTime().UnixNano(), question))
	return filepath.Join(cache, "compilers", hex.EncodeToString(key[:16])), true
}

func recall(binary, question string) ([]byte, bool) {
	path, ok := answerFile(binary, question)
	if !ok {
		return nil, false
	}
	data, err := os.ReadFile(path)
	return data, err == nil
}

func remember(binary, question string, answer []byte) {
	if path, ok := answerFile(binary, question); ok && os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		_ = atomicfile.WriteBytes(path, answer) // without it the compiler is asked again
	}
}
