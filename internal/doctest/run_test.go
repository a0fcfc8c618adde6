//go:build unix

package doctest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

var (
	binary = flag.String("burnish", "", "run the pages' blocks with the binary at this absolute `path`; make test-docs gives it")
	keep   = flag.String("keep", "", "run each page below this `folder`, and leave its files and reports there")
)

// TestPagesRun plays each page as a reader would: its blocks in order, in one shell, in an empty home folder.
func TestPagesRun(t *testing.T) {
	if *binary == "" {
		t.Skip("make test-docs runs the pages")
	}
	runtime := orttest.Library(t)
	for _, page := range Pages(t) {
		if !slices.ContainsFunc(page.Blocks, Block.runs) {
			continue
		}
		name := strings.ReplaceAll(strings.TrimSuffix(page.Path, ".md"), "/", "-")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if found := faults(page); found != nil {
				t.Fatal(strings.Join(found, "\n"))
			}
			folder := filepath.Join(*keep, name)
			if *keep == "" {
				folder = shortTempDir(t)
			}
			output, err := play(t.Context(), page, folder, installed(t, page, folder, runtime))
			if t.Log("\n" + output); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAFailingBlockFailsItsPage(t *testing.T) {
	const source = "<!-- file: a.txt -->\n```text\nsaved\n```\n<!-- given: word=given -->\n```sh\nsleep 600 &\ncat a.txt\n```\n" +
		"<!-- not run: it is wrong -->\n```sh\nfalse\n```\n```sh\necho $word\nfalse | cat\necho too far\n```\n"
	page, err := parse("page.md", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	output, err := play(t.Context(), page, t.TempDir(), []string{"PATH=/usr/bin:/bin"})
	if want := "saved\ngiven\npage.md:16: exit status 1\n"; err == nil || output != want {
		t.Errorf("got %q and %v, want %q and an error", output, err, want)
	}
}

// shortTempDir leaves room for a socket's path, which t.TempDir does not.
func shortTempDir(t *testing.T) string {
	folder, err := os.MkdirTemp("", "docs")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

// installed stands in for docs/install.md, which needs the internet, and returns all the variables that a page gets.
func installed(t *testing.T, page Page, folder, runtime string) []string {
	python := filepath.Join(Root(), ".venv/bin/python")
	if slices.ContainsFunc(page.Blocks, func(b Block) bool { return b.runs() && strings.Contains(b.Text, "import compiler_gym") }) {
		python = filepath.Join(Root(), ".tools/compat/bin/python")
	}
	bin := filepath.Join(folder, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"burnish", "burnish-cc", "burnish-c++"} {
		if err := os.Symlink(*binary, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	// Through a link, Python would not find its virtual environment.
	if err := os.WriteFile(filepath.Join(bin, "python"), []byte("#!/bin/sh\nexec "+shellquote.Join(python)+" \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return []string{
		"PATH=" + bin + ":/usr/bin:/bin",
		"BURNISH_ORT_LIB=" + runtime,
		"BURNISH_BINARY=" + *binary,
		"BURNISH_PYTHON=" + python,
		"BURNISH_LOCK_DIR=" + folder, // or its workers would wait for those of the machine
		"PYTHONPATH=" + filepath.Join(Root(), "python/src") + ":" + filepath.Join(Root(), "python/compat/src"),
	}
}

// play runs a page in folder/home, and ends whatever it left in the background.
func play(ctx context.Context, page Page, folder string, variables []string) (output string, err error) {
	home, temporary := filepath.Join(folder, "home"), filepath.Join(folder, "tmp")
	for _, path := range []string{home, temporary} {
		if err := os.Mkdir(path, 0o700); err != nil {
			return "", err
		}
	}
	files := scripts(page, folder)
	for path, text := range files {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	log, err := os.Create(filepath.Join(folder, "output.txt"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", filepath.Join(folder, "page.sh"))
	shell.Dir, shell.Env = home, append(variables, "HOME="+home, "TMPDIR="+temporary, "LANG=C.UTF-8")
	shell.Stdout, shell.Stderr = log, log
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err = shell.Run(); shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
	}
	text, readErr := os.ReadFile(log.Name())
	if err == nil {
		err = readErr
	}
	return string(text), err
}

// scripts returns page.sh and the files that it reads, by path. Every command keeps its line in the page,
// so messages point there. Python blocks with no shell between them are one program.
func scripts(page Page, folder string) map[string]string {
	files := map[string]string{}
	put := func(path string, line int, text string) {
		files[path] += strings.Repeat("\n", max(line-1-strings.Count(files[path], "\n"), 0)) + text
	}
	shell, python := filepath.Join(folder, "page.sh"), ""
	put(shell, 1, fmt.Sprintf(`set -Eeuo pipefail; trap 'echo "%s:$LINENO: exit status $?" >&2' ERR; `, page.Path))
	for _, b := range page.Blocks {
		if len(b.Given) > 0 || b.File != "" || b.runs() && b.Language == "sh" {
			python = ""
		}
		for i, command := range b.Given {
			put(shell, b.Line-1-len(b.Given)+i, command+"\n")
		}
		own := filepath.Join(folder, fmt.Sprintf("line-%d", b.Line))
		switch {
		case b.File != "":
			put(own, 1, b.Text)
			put(shell, b.Line, shellquote.Join("cp", own, b.File)+"\n")
		case !b.runs():
		case b.Language == "sh":
			put(shell, b.Line, b.Text)
		default:
			if python == "" {
				python = own + ".py"
				put(shell, b.Line, shellquote.Join("python", python)+"\n")
			}
			put(python, b.Line, b.Text)
		}
	}
	return files
}
