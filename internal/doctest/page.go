// Package doctest reads the manual's pages, so that tests can hold them to the
// product: their links, their commands and their examples. It knows Markdown and
// the shell, and nothing of burnish's packages. Only tests import it.
//
// A comment before a fenced block says what the tests do with it:
//
//	<!-- not run: REASON -->   its commands are only checked against the command tree
//	<!-- file: NAME -->        it is saved under that name
//	<!-- given: COMMAND -->    that runs first, to stand in for a file of the reader's
package doctest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file.
type Page struct {
	Path    string // from the repository's root, with slashes
	Text    string
	Blocks  []Block
	Links   []Span // the destinations of links and images
	Code    []Span // code within a line
	Keys    []Key  // of that, what stands in a table's first column
	Anchors map[string]bool
}

// Span is a piece of a page and its line, counted from 1.
type Span struct {
	Text string
	Line int
}

// Key is code in a table's first column, with that column's heading.
type Key struct {
	Span
	Column string
}

// Block is a fenced block, with what the comments before it say. Its line is that of its first text.
type Block struct {
	Span
	Language     string
	NotRun, File string
	Given        []string
}

// Root is the repository's folder.
func Root() string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..")
}

// Pages reads the README, all of docs, and the examples' page.
func Pages(t testing.TB) (pages []Page) {
	t.Helper()
	paths := []string{"README.md", "examples/README.md"}
	err := fs.WalkDir(os.DirFS(Root()), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		pages = append(pages, Read(t, path))
	}
	return pages
}

// Read reads the page at a path from the repository's root.
func Read(t testing.TB, path string) Page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	page, err := parse(path, source)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

var (
	directive   = regexp.MustCompile(`(?s)^<!-- (not run|file|given): (.+) -->\s*$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func parse(path string, source []byte) (Page, error) {
	page := Page{Path: path, Text: string(source), Anchors: map[string]bool{}}
	line := func(offset int) int { return 1 + bytes.Count(source[:max(offset, 0)], []byte("\n")) }
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	var next Block
	err := ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		words, start := wordsOf(node, source)
		switch n := node.(type) {
		case *ast.Heading:
			page.addAnchor(words)
		case *ast.Link:
			page.Links = append(page.Links, Span{string(n.Destination), line(start)})
		case *ast.Image:
			page.Links = append(page.Links, Span{string(n.Destination), line(start)})
		case *ast.CodeSpan:
			span := Span{words, line(start)}
			page.Code = append(page.Code, span)
			if cell, ok := n.Parent().(*tables.TableCell); ok && cell.PreviousSibling() == nil {
				column, _ := wordsOf(cell.Parent().Parent().FirstChild().FirstChild(), source)
				page.Keys = append(page.Keys, Key{span, column})
			}
		case *ast.HTMLBlock:
			if err := next.note(n, source); err != nil {
				return ast.WalkStop, fmt.Errorf("%s:%d: %w", path, line(n.Lines().At(0).Start), err)
			}
		case *ast.FencedCodeBlock:
			if n.Lines().Len() > 0 {
				next.Span = Span{string(n.Lines().Value(source)), line(n.Lines().At(0).Start)}
				next.Language = string(n.Language(source))
				page.Blocks = append(page.Blocks, next)
			}
			next = Block{}
		}
		return ast.WalkContinue, nil
	})
	return page, err
}

// note takes in a comment that stands before the block.
func (b *Block) note(comment *ast.HTMLBlock, source []byte) error {
	html := comment.Lines().Value(source)
	if comment.HasClosure() {
		html = append(html, comment.ClosureLine.Value(source)...)
	}
	if !bytes.HasPrefix(html, []byte("<!--")) {
		return nil
	}
	found := directive.FindStringSubmatch(string(html))
	switch after := comment.NextSibling(); {
	case after == nil || after.Kind() != ast.KindFencedCodeBlock && after.Kind() != ast.KindHTMLBlock:
		if found != nil {
			return fmt.Errorf("%q stands before no block", found[1])
		}
	case found == nil:
		return fmt.Errorf(`a comment before a block is "not run: REASON", "file: NAME" or "given: COMMAND"`)
	case found[1] == "not run":
		b.NotRun = found[2]
	case found[1] == "file":
		b.File = found[2]
	default:
		b.Given = append(b.Given, found[2])
	}
	return nil
}

// wordsOf returns the text within a heading, a cell or an inline node, and where it starts.
func wordsOf(node ast.Node, source []byte) (words string, start int) {
	if node.Type() != ast.TypeInline && node.Kind() != ast.KindHeading && node.Kind() != tables.KindTableCell {
		return "", 0
	}
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Segment.Value(source)), leaf.Segment.Start
	}
	for child := node.LastChild(); child != nil; child = child.PreviousSibling() {
		var part string
		part, start = wordsOf(child, source)
		words = part + words
	}
	return words, start
}

// addAnchor names a heading as GitHub does, which numbers repeats.
func (p *Page) addAnchor(heading string) {
	name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for n := 1; p.Anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	p.Anchors[anchor] = true
}
