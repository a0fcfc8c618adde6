package logbook

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// cache reads Kernel Tuner's JSON: a header, then under "cache" an object for each
// design. The tuner appends them one by one, and closes the braces only at its end.
type cache struct {
	*table
	text    []byte
	decoder *json.Decoder
	header  map[string]json.RawMessage
	entries []map[string]json.RawMessage
}

// notFinite matches what Python's json module writes and JSON does not allow, and strings, to pass over them.
var notFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*(?:"|\\?$)|-?Infinity|NaN`)

func loadCache(path string, in io.Reader) (*table, error) {
	text, err := io.ReadAll(in)
	if err != nil {
		return nil, fault.Inputf("%s: cannot be read: %w; copy it again", path, err)
	}
	// A crash can leave a run of zeros.
	text = bytes.TrimRight(bytes.TrimPrefix(text, []byte("\uFEFF")), "\x00")
	if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) {
		text = notFinite.ReplaceAllFunc(text, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return []byte(`"` + string(token) + `"`)
		})
	}
	c := &cache{table: &table{name: path, format: kernelTuner}, text: text, decoder: json.NewDecoder(bytes.NewReader(text)), header: map[string]json.RawMessage{}}
	err = c.read()
	var keys []string
	if json.Unmarshal(c.header["tune_params_keys"], &keys) != nil || len(keys) == 0 {
		return nil, c.faultf(`is JSON, but no Kernel Tuner cache, which lists "tune_params_keys"; save the log as CSV`)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.note("%s is from a run that was interrupted or is still going; its %s were read", path, words.Count(len(c.entries), "whole design"))
	} else if err != nil {
		line := 1 + bytes.Count(text[:c.decoder.InputOffset()], []byte("\n"))
		return nil, c.faultf("the cache is damaged after line %d: %w; mend or remove that entry", line, err)
	}
	c.tabulate(keys)
	return c.table, nil
}

// members calls read for each name of the object that comes next. It returns io.EOF if the text ends first.
func (c *cache) members(read func(name string) error) error {
	if token, err := c.decoder.Token(); err != nil {
		return err
	} else if token != json.Delim('{') {
		return errors.New("an object was expected")
	}
	for {
		token, err := c.decoder.Token()
		name, more := token.(string)
		if err != nil || !more {
			return err
		}
		if err := read(name); err != nil {
			return err
		}
	}
}

func (c *cache) read() error {
	line, counted := 1, int64(0)
	return c.members(func(name string) error {
		if name != "cache" {
			var value json.RawMessage
			err := c.decoder.Decode(&value)
			c.header[name] = value
			return err
		}
		return c.members(func(string) error {
			line += bytes.Count(c.text[counted:c.decoder.InputOffset()], []byte("\n"))
			counted = c.decoder.InputOffset()
			var entry map[string]json.RawMessage
			if err := c.decoder.Decode(&entry); err != nil {
				return err
			}
			// Lists of timings and outputs are most of a cache, and of no use here.
			delete(entry, "times")
			c.entries, c.places = append(c.entries, entry), append(c.places, place{c.name, line})
			return nil
		})
	})
}

// tabulate makes columns of the parameters, of what the header says about the run, and of the results.
func (c *cache) tabulate(keys []string) {
	var levels map[string][]json.RawMessage
	_ = json.Unmarshal(c.header["tune_params"], &levels) // without it, the levels are those of the entries
	others := map[string]bool{}
	for _, entry := range c.entries {
		for name := range entry {
			others[name] = true
		}
	}
	for _, name := range slices.Concat(keys, slices.Sorted(maps.Keys(others))) {
		if c.column(name) != nil {
			continue
		}
		col, seen := &column{name: name, declared: slices.Contains(keys, name)}, map[string]*cell{}
		for _, entry := range c.entries {
			raw := string(entry[name])
			if seen[raw] == nil {
				seen[raw] = jsonCell(entry[name])
			}
			col.cells = append(col.cells, seen[raw])
		}
		for _, raw := range levels[name] {
			col.extra = append(col.extra, jsonCell(raw))
		}
		c.columns = append(c.columns, col)
	}
	for _, name := range cacheContexts {
		if raw := c.header[name]; raw != nil && c.column(name) == nil {
			c.columns = append(c.columns, &column{name: name, cells: slices.Repeat([]*cell{jsonCell(raw)}, c.rows())})
		}
	}
}

// cacheContexts are the fields of a cache's header that tell it from another.
var cacheContexts = []string{"device_name", "kernel_name", "problem_size"}

func jsonCell(raw json.RawMessage) *cell {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = strings.Join(strings.Fields(string(raw)), "")
	}
	return typedCell(text)
}
