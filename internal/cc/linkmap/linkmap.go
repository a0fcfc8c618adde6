// Package linkmap tells what a link kept: it reads the map files of GNU ld, gold
// and lld, and the objects and archives that they name. It runs no linker.
package linkmap

import (
	"errors"
	"regexp"
	"strings"
)

// Section is an input section that is in the image.
type Section struct {
	// File is as the linker was given it, and ARCHIVE(MEMBER) for a member.
	File, Name string
}

// Map lists the input sections of an image, in the image's order.
type Map []Section

// ErrFormat is the error for text that is no map, or one in a translated form.
var ErrFormat = errors.New("this is no map file of GNU ld, gold or lld")

// Parse reads a map file.
func Parse(text []byte) (Map, error) {
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n"), "\n")
	for i, line := range lines {
		switch strings.Join(strings.Fields(line), " ") {
		case "Linker script and memory map", "Memory map":
			return parseGNU(lines[i+1:]), nil
		case "VMA LMA Size Align Out In Symbol":
			return parseLLD(lines[i+1:]), nil
		}
	}
	return nil, ErrFormat
}

// parseGNU reads lines of the form " NAME ADDRESS SIZE FILE". A long name has a line to itself.
func parseGNU(lines []string) (m Map) {
	placed := regexp.MustCompile(`^ (\S*) +0x[0-9a-f]+ +0x[0-9a-f]+ (\S.*?) *$`)
	name := ""
	for _, line := range lines {
		if found := placed.FindStringSubmatch(line); found != nil {
			if found[1] != "" {
				name = found[1]
			}
			if name != "" && name != "*fill*" {
				m = append(m, Section{found[2], name})
			}
		}
		name = ""
		if rest, indented := strings.CutPrefix(strings.TrimRight(line, " "), " "); indented && !strings.Contains(rest, " ") {
			name = rest
		}
	}
	return m
}

// parseLLD reads lines of the form "VMA LMA SIZE ALIGN FILE:(NAME)", whose last column is indented by one step.
func parseLLD(lines []string) (m Map) {
	placed := regexp.MustCompile(`^ *[0-9a-f]+ +[0-9a-f]+ +[0-9a-f]+ +\d+ {9}(\S.*):\((.*?)(?:\+0x[0-9a-f]+)?\) *$`)
	for _, line := range lines {
		if found := placed.FindStringSubmatch(line); found != nil {
			m = append(m, Section{found[1], found[2]})
		}
	}
	return m
}

// Kept returns, for each file, the names of its sections that are in the image.
func (m Map) Kept() map[string]map[string]bool {
	kept := map[string]map[string]bool{}
	for _, s := range m {
		if kept[s.File] == nil {
			kept[s.File] = map[string]bool{}
		}
		kept[s.File][s.Name] = true
	}
	return kept
}

// Split parts ARCHIVE(MEMBER). The member is empty for any other name.
func Split(file string) (path, member string) {
	inner, closed := strings.CutSuffix(file, ")")
	open := strings.LastIndex(inner, ".a(") + len(".a")
	if open < len(".a") {
		open = strings.LastIndexByte(inner, '(')
	}
	if !closed || open < 0 {
		return file, ""
	}
	return inner[:open], inner[open+1:]
}
