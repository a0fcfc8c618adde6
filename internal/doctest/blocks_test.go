package doctest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A mistyped language would keep a block from being run, so the others are listed too.
var (
	runLanguages   = []string{"sh", "python"}
	otherLanguages = []string{"text", "go", "c", "make", "cmake", "json", "csv", "toml", "yaml", "ini"}
)

func (b Block) runs() bool {
	return b.NotRun == "" && b.File == "" && slices.Contains(runLanguages, b.Language)
}

var (
	networkURL = regexp.MustCompile(`\b(https?|nats|tls|wss?|ssh|git|ftp)://[^\s"']*`)
	// Port 0 of loopback can only be listened on. Any other may be a server of somebody else's.
	hostAndPort = regexp.MustCompile(`(^|[\s"'=@])([\w.-]*|\[[\w:]*\]):\d+\b`)
	fetching    = regexp.MustCompile(`\b(pip3? install|go install|apt(-get)? |git clone|wget|ssh|scp|rsync|sudo|burnish setup|corpus download|require_dataset)\b`)
	serving     = regexp.MustCompile(`(?m)^[^#\n]*\bcluster start\b.*`)
)

// reachesOut says why a text must not be run: it could talk to a server that the page did not start.
func reachesOut(text string) error {
	const own = "127.0.0.1:0"
	text = strings.ReplaceAll(text, "\\\n", " ")
	for _, line := range serving.FindAllString(text, -1) {
		if !strings.Contains(line, own) {
			return fmt.Errorf("%q does not listen on %s", line, own)
		}
	}
	for _, pattern := range []*regexp.Regexp{networkURL, hostAndPort, fetching} {
		for _, found := range pattern.FindAllString(text, -1) {
			if strings.TrimLeft(found, " \t\n\"'=") != own {
				return fmt.Errorf("%q may reach another machine, or another server", strings.TrimSpace(found))
			}
		}
	}
	return nil
}

// faults lists what keeps a page from being run.
func faults(page Page) (found []string) {
	for _, b := range page.Blocks {
		fail := func(format string, args ...any) {
			found = append(found, fmt.Sprintf("%s:%d: ", page.Path, b.Line)+fmt.Sprintf(format, args...))
		}
		if !slices.Contains(runLanguages, b.Language) && !slices.Contains(otherLanguages, b.Language) {
			fail("the block's language is %q; give one of %v, which are run, or of %v", b.Language, runLanguages, otherLanguages)
		}
		if len(b.Given) > 0 && strings.HasPrefix(page.Path, "docs/guides/") {
			fail("a guide starts from nothing, so it must show how each file is made")
		}
		script := strings.Join(b.Given, "\n")
		if b.runs() || b.File != "" {
			script += "\n" + b.Text
		}
		if err := reachesOut(script); err != nil {
			fail("%v; mark the block with <!-- not run: REASON -->", err)
		}
	}
	return found
}

func TestBlocksCanBeRun(t *testing.T) {
	for _, page := range Pages(t) {
		for _, fault := range faults(page) {
			t.Error(fault)
		}
	}
}

func TestOnlyOwnServersAreReached(t *testing.T) {
	for text, refused := range map[string]bool{
		"burnish worker --cluster tls://head.example:4222":        true,
		"burnish worker --cluster=head.example:4222":              true,
		"burnish worker --cluster nats://127.0.0.1:4222":          true,
		"burnish serve --listen :7420":                            true,
		"burnish cluster start &":                                 true,
		"burnish setup llvm":                                      true,
		"pip install ./python":                                    true,
		"burnish cluster start \\\n  --listen 127.0.0.1:0 &":      false,
		`burnish worker --cluster "$url"`:                         false,
		"burnish optimize zoo:resnet18":                           false,
		`env.reset(options={"task": "benchmark://builtin-v0/a"})`: false,
	} {
		if err := reachesOut(text); (err != nil) != refused {
			t.Errorf("%s: got %v, want refused to be %v", text, err, refused)
		}
	}
}
