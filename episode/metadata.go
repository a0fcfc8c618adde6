package episode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/gymspace"
	"github.com/burnish-rl/burnish/internal/version"
)

const (
	// formatVersion is that of all we add to Minari's layout.
	formatVersion = version.Dataset
	// minariVersion is the first that can leave images uncompressed.
	minariVersion = "0.5.4"

	// maxMinariSteps fills the largest batch that pyarrow scans. Minari reads each
	// batch as an episode, and writes the batches of a longer one in any order.
	maxMinariSteps = 1<<17 - 1

	dataName     = "data"
	metadataName = "metadata.json"
	partName     = "part-0.arrow"
)

// datasetFile is data/metadata.json.
type datasetFile struct {
	ID               string  `json:"dataset_id"`
	MinariVersion    string  `json:"minari_version"`
	Format           string  `json:"data_format"`
	JPEG             bool    `json:"jpeg_encoding"`
	Episodes         int     `json:"total_episodes"`
	Steps            int     `json:"total_steps"`
	Megabytes        float64 `json:"dataset_size"`
	ObservationSpace string  `json:"observation_space"`
	ActionSpace      string  `json:"action_space"`
	EnvSpec          string  `json:"env_spec,omitempty"`
	Algorithm        string  `json:"algorithm_name,omitempty"`
	Description      string  `json:"description,omitempty"`
	// Minari's get_normalized_score reads these two.
	RandomReturn *float64        `json:"ref_min_score,omitempty"`
	ExpertReturn *float64        `json:"ref_max_score,omitempty"`
	Burnish      json.RawMessage `json:"burnish,omitempty"`
}

// finiteNumber returns nil for any other text.
func finiteNumber(text string) *float64 {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// additions is what Minari has no place for.
type additions struct {
	Version int `json:"version"`
	Header
}

// version returns that of the additions, and an error if they are newer than ours.
func (f *datasetFile) version() (int, error) {
	var v struct{ Version int }
	switch {
	case f.Burnish == nil:
		return 0, nil
	case json.Unmarshal(f.Burnish, &v) != nil || v.Version < 1:
		return 0, errors.New(`"burnish" has no version; ` + restore)
	case v.Version > formatVersion:
		return 0, fmt.Errorf("the dataset has format version %d, and this burnish reads up to %d; use a newer burnish", v.Version, formatVersion)
	}
	return v.Version, nil
}

// episodeFile is data/N/metadata.json.
type episodeFile struct {
	ID      int               `json:"id"`
	Steps   *int              `json:"total_steps"`
	Seed    json.RawMessage   `json:"seed,omitempty"`
	Task    json.RawMessage   `json:"task,omitempty"`
	Burnish *episodeAdditions `json:"burnish,omitempty"`
}

type episodeAdditions struct {
	// CRC32 is of the Arrow file, which has no checksum of its own.
	CRC32    uint32            `json:"crc32"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

const restore = "restore it from a copy, or make the dataset again"

// readFile appends a file to buffer. It does not wait on a pipe.
func readFile(buffer []byte, path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return buffer, atomicfile.Cause(err)
	}
	if !info.Mode().IsRegular() {
		return buffer, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return buffer, atomicfile.Cause(err)
	}
	defer f.Close()
	b := bytes.NewBuffer(slices.Grow(buffer, int(info.Size())+bytes.MinRead))
	_, err = b.ReadFrom(f)
	return b.Bytes(), atomicfile.Cause(err)
}

// readJSON fills v, and returns the JSON for a look at its other members.
func readJSON(path string, v any) ([]byte, error) {
	data, err := readFile(nil, path)
	if err != nil {
		return nil, err
	}
	data = gymspace.StrictJSON(bytes.TrimPrefix(data, []byte("\uFEFF")))
	err = json.Unmarshal(data, v)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s cannot be a JSON %.40s", cmp.Or(e.Field, "the file"), e.Value)
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(data[:min(int(e.Offset), len(data))], []byte("\n")), err)
	}
	return data, err
}

// writeJSON writes ASCII, since Minari reads the file in the locale's encoding.
func writeJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	ascii := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r < 0x80 {
			ascii = append(ascii, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return os.WriteFile(path, append(ascii, '\n'), 0o666)
}

// otherMembers returns an object's members as text, except those named.
func otherMembers(data []byte, except ...string) (texts map[string]string) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(data, &members) // readJSON has parsed it
	for name, value := range members {
		if text := memberText(value); text != "" && !slices.Contains(except, name) {
			if texts == nil {
				texts = map[string]string{}
			}
			texts[name] = text
		}
	}
	return texts
}

// memberText returns a string's content, and the JSON of anything else but null.
func memberText(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// datasetID names a dataset as Minari requires: (NAMESPACE/)NAME-vN. Inside Minari's
// own folder the id has to be the path from there.
func datasetID(dir string) string {
	dir, _ = filepath.Abs(dir)
	name := regexp.MustCompile(`[^-_\pL\pN]+`).ReplaceAllString(filepath.Base(dir), "-")
	if !regexp.MustCompile(`.-v[0-9]+$`).MatchString(name) {
		name += "-v0"
	}
	root, set := os.LookupEnv("MINARI_DATASETS_PATH")
	if !set {
		home, _ := os.UserHomeDir()
		root = filepath.Join(home, ".minari", "datasets")
	}
	root, _ = filepath.Abs(root)
	namespace, inside := strings.CutPrefix(filepath.ToSlash(filepath.Dir(dir)), filepath.ToSlash(root)+"/")
	if inside && regexp.MustCompile(`^[-_\pL\pN/]{2,}$`).MatchString(namespace) {
		return namespace + "/" + name
	}
	return name
}

func episodeDir(data string, i int) string { return filepath.Join(data, strconv.Itoa(i)) }
