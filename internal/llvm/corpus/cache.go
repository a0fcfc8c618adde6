package corpus

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

// slots bounds the cache, which a run over a generator would otherwise grow
// without end. A key has one slot, and takes it from any other.
const slots = 4096

// cached returns what produce returns, or returned earlier for this key. A
// cache that is damaged or cannot be written only costs time.
func cached(key []byte, produce func() ([]byte, error)) ([]byte, error) {
	id := sha256.Sum256(key)
	seal := func(content []byte) []byte {
		h := sha256.New()
		h.Write(id[:])
		h.Write(content)
		return h.Sum(nil)
	}
	path, err := cacheDir("made", fmt.Sprintf("%03x", binary.BigEndian.Uint32(id[:])%slots))
	if err != nil {
		return produce()
	}
	if entry, _ := os.ReadFile(path); len(entry) > sha256.Size && bytes.Equal(entry[:sha256.Size], seal(entry[sha256.Size:])) {
		return entry[sha256.Size:], nil
	}
	content, err := produce()
	if err != nil {
		return nil, err
	}
	if os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		_ = atomicfile.WriteBytes(path, append(seal(content), content...))
	}
	return content, nil
}
