// Package rulefile reads files of one-line rules, verifies them, and remembers
// which have passed. It does not know the rules that burnish ships.
package rulefile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
	"github.com/burnish-rl/burnish/internal/version"
)

const (
	// languageVersion may be stated by a file, in a line "version 1".
	languageVersion = version.Rules
	// maxBytes is far above any list of rules, and keeps a model given by mistake out of memory.
	maxBytes = 4 << 20
)

// Entry is a line of a file that is meant as a rule.
type Entry struct {
	File string
	Line int
	// Law is nil when the line is malformed.
	Law *rewrite.Law
	// Err says why the rule is refused.
	Err      error
	Evidence rulecheck.Evidence
}

// Place is the entry's file and line.
func (e Entry) Place() string { return e.File + ":" + strconv.Itoa(e.Line) }

var (
	lineEnd     = regexp.MustCompile("\r*\n|\r")
	versionLine = regexp.MustCompile(`^version (\d+)$`)
)

// Read parses files, and verifies nothing. The error is about a whole file; that of a line is in its entry.
func Read(paths ...string) ([]Entry, error) {
	var entries []Entry
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		more, err := Parse(path, text)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

func readText(path string) ([]byte, error) {
	if path == "" {
		return nil, fault.Inputf("the name of a rule file is empty; give its path")
	}
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }() // it was only read
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxBytes+1))
	}
	switch {
	case err != nil:
		return nil, fault.Inputf("%s: the rules cannot be read: %w; check the path", path, atomicfile.Cause(err))
	case len(text) > maxBytes || bytes.IndexByte(text, 0) >= 0:
		return nil, fault.Inputf("%s: this is no rule file; give UTF-8 text of up to 4 MB, with one rule on each line", path)
	}
	return text, nil
}

// Parse is Read for text that is already in memory.
func Parse(name string, text []byte) ([]Entry, error) {
	var entries []Entry
	for i, line := range lineEnd.Split(string(text), -1) {
		line, _, _ = strings.Cut(line, "#")
		// Joining files leaves their byte order marks in the middle.
		if line = strings.Join(strings.Fields(strings.TrimPrefix(line, "\ufeff")), " "); line == "" {
			continue
		}
		e := Entry{File: name, Line: i + 1}
		if stated := versionLine.FindStringSubmatch(line); stated != nil {
			if n, _ := strconv.Atoi(stated[1]); n > languageVersion {
				return nil, fault.Inputf("%s: the rules have version %s, and this burnish reads up to %d; upgrade burnish", e.Place(), stated[1], languageVersion)
			}
			continue
		}
		e.Law, e.Err = rewrite.ParseLaw(line)
		entries = append(entries, e)
	}
	return entries, nil
}

// maxReported keeps the error for a file of something else within a few screens.
const maxReported = 50

// RefusedError is an input error whose text has a line or more for each refused rule.
type RefusedError struct{ error }

func (e *RefusedError) Unwrap() error { return e.error }

// Refusal returns a RefusedError for the refused entries, or nil if there are none.
func Refusal(entries []Entry) error {
	var lines []string
	for _, e := range entries {
		if e.Err != nil {
			lines = append(lines, fmt.Sprintf("%s: %v", e.Place(), e.Err))
		}
	}
	refused := len(lines)
	switch {
	case refused == 0:
		return nil
	case refused == 1:
		return &RefusedError{fault.Inputf("%s", lines[0])}
	case refused > maxReported:
		lines = append(lines[:maxReported], fmt.Sprintf("and %d more", refused-maxReported))
	}
	return &RefusedError{fault.Inputf("%d of %d rules are refused; mend or remove them:\n%s", refused, len(entries), strings.Join(lines, "\n"))}
}
