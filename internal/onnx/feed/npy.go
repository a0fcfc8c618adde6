package feed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The format is described in the documentation of numpy.lib.format.
const npyMagic = "\x93NUMPY"

var (
	descrPattern   = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([a-zA-Z?])(\d*)[^'"]*['"]`)
	fortranPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*True`)
	shapePattern   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)

	errShort = errors.New("it is cut short or damaged; save it again")
)

var npyTypes = map[string]tensor.Type{
	"f2": tensor.Float16, "f4": tensor.Float32, "f8": tensor.Float64, "b1": tensor.Bool,
	"i1": tensor.Int8, "i2": tensor.Int16, "i4": tensor.Int32, "i8": tensor.Int64,
	"u1": tensor.Uint8, "u2": tensor.Uint16, "u4": tensor.Uint32, "u8": tensor.Uint64,
}

type npyHeader struct {
	typ                      tensor.Type
	width                    int // bytes in an element
	dims                     []int64
	bigEndian, fortran, wide bool // wide strings are UTF-32
}

func readHeader(r io.Reader) (h npyHeader, err error) {
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil || string(start[:len(npyMagic)]) != npyMagic {
		return h, errors.New("it is not a NumPy array; write the file with numpy.savez")
	}
	var size [4]byte
	sizeBytes := 4
	if start[len(npyMagic)] == 1 {
		sizeBytes = 2
	}
	if _, err := io.ReadFull(r, size[:sizeBytes]); err != nil {
		return h, errShort
	}
	text := make([]byte, min(binary.LittleEndian.Uint32(size[:]), 1<<16))
	if _, err := io.ReadFull(r, text); err != nil {
		return h, errShort
	}
	descr, shape := descrPattern.FindSubmatch(text), shapePattern.FindSubmatch(text)
	if descr == nil || shape == nil {
		return h, errors.New("it holds records or has a damaged header; save one plain array for each input")
	}
	if h.dims, err = parseDims(strings.ReplaceAll(string(shape[1]), "L", "")); err != nil || len(h.dims) > 64 {
		return h, errShort
	}
	h.bigEndian, h.fortran = string(descr[1]) == ">", fortranPattern.Match(text)
	code := string(descr[2])
	width, _ := strconv.ParseInt(string(descr[3]), 10, 24)
	h.typ, h.width = npyTypes[code+string(descr[3])], int(width)
	switch {
	case code == "O":
		return h, errors.New("it holds pickled Python objects, which are unsafe to read; convert it with .astype(str) or .astype(numpy.float32)")
	case code == "U":
		h.typ, h.width, h.wide = tensor.String, 4*h.width, true
	case code == "S":
		h.typ = tensor.String
	case h.typ == tensor.Undefined:
		return h, fmt.Errorf("its dtype %q is not supported; convert it with .astype", code+string(descr[3]))
	}
	if max(byteSize(tensor.Uint8, h.dims)*float64(h.width), byteSize(h.typ, h.dims)) > maxBytes {
		return h, fmt.Errorf("its dimensions %v take more than the limit of %d GiB", h.dims, maxBytes>>30)
	}
	return h, nil
}

func readArray(r io.Reader) (*tensor.Tensor, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	// The buffer grows with the data, so a false header takes no memory. Reading
	// to the end makes a zip archive verify its checksum.
	var body bytes.Buffer
	size := tensor.Count(h.dims) * int64(h.width)
	if n, err := body.ReadFrom(io.LimitReader(r, size+1)); err != nil || n < size {
		return nil, errShort
	}
	t := &tensor.Tensor{Type: h.typ, Dims: h.dims, Raw: body.Bytes()[:size]}
	if unit := h.width; h.bigEndian && (h.wide || h.typ != tensor.String) {
		if h.wide {
			unit = 4
		}
		for element := range slices.Chunk(t.Raw, unit) {
			slices.Reverse(element)
		}
	}
	if h.typ == tensor.String {
		t.Strings, t.Raw = h.strings(t.Raw), nil
	}
	if h.fortran && t.Rank() > 1 {
		reversed := tensor.Span(0, int64(t.Rank()))
		slices.Reverse(reversed)
		slices.Reverse(t.Dims)
		t = t.Transpose(reversed...)
	}
	return t, nil
}

func (h npyHeader) strings(raw []byte) []string {
	out := make([]string, tensor.Count(h.dims))
	for i := range out {
		element := raw[i*h.width : (i+1)*h.width]
		text := string(element)
		if h.wide {
			var runes []rune
			for code := range slices.Chunk(element, 4) {
				runes = append(runes, rune(binary.LittleEndian.Uint32(code)))
			}
			text = string(runes)
		}
		out[i] = strings.TrimRight(text, "\x00")
	}
	return out
}
