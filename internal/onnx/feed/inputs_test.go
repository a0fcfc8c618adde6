package feed

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func npy(descr, fortran, shape string, data any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	out := append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))), header...)
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	out, _ = binary.Append(out, order, data)
	return out
}

func npz(method uint16, arrays map[string][]byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, data := range arrays {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method})
		_, _ = w.Write(data)
	}
	_ = archive.Close()
	return out.Bytes()
}

func planFrom(t *testing.T, m *graph.Model, file []byte, shapes ...string) (*Plan, error) {
	path := filepath.Join(t.TempDir(), "data.npz")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return plan(t, m, Options{Inputs: path, Shapes: shapes}, nil)
}

var six = npy("<f4", "False", "2, 3", []float32{1, 2, 3, 4, 5, 6})

func TestReadsWhatNumPyWrites(t *testing.T) {
	for name, file := range map[string][]byte{
		"savez":      npz(zip.Store, map[string][]byte{"a/x:0": six}),
		"compressed": npz(zip.Deflate, map[string][]byte{"arr_0": six}),
		"other name": npz(zip.Store, map[string][]byte{"image": six}),
		"npy":        six,
		"fortran":    npy("<f8", "True", "2, 3", []float64{1, 4, 2, 5, 3, 6}),
		"big-endian": npy(">i8", "False", "2, 3", []int64{1, 2, 3, 4, 5, 6}),
	} {
		p, err := planFrom(t, model(floats("a/x:0", "?,3")), file)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, c := range []Case{p.Timing[0], p.Checks[0]} {
			if x := c.Feed()["a/x:0"]; x.Type != tensor.Float32 || !slices.Equal(x.Dims, []int64{2, 3}) || !slices.Equal(x.Floats(), []float64{1, 2, 3, 4, 5, 6}) {
				t.Errorf("%s: got %v %v", name, x.Dims, x.Floats())
			}
		}
	}
	p, err := planFrom(t, model(port("s", tensor.String, "2")), npy(">U2", "False", "2,", []rune{'é', 0, 'a', '字'}))
	if err != nil || !slices.Equal(p.Timing[0].Feed()["s"].Strings, []string{"é", "a字"}) {
		t.Errorf("strings: %v", err)
	}
	p, err = planFrom(t, model(floats("x", "1,3")), six)
	if err != nil || !slices.ContainsFunc(p.Checks, func(c Case) bool { return c.Feed()["x"].Float(0) == 4 }) {
		t.Errorf("stacked samples: %v", err)
	}
	p, err = planFrom(t, model(floats("x", "?,3")), six, "x=5x3")
	if err != nil || p.Timing[0].Sizes != "x=5x3" || p.Checks[0].Sizes != "x=2x3" {
		t.Errorf("with --shape: %v", err)
	}
}

func TestRefusesBadInputFiles(t *testing.T) {
	m := model(floats("x", "?,3"), port("k", tensor.Int32, ""))
	one := npy("<i8", "False", "", int64(1))
	file := func(x, k []byte) []byte { return npz(zip.Deflate, map[string][]byte{"x": x, "k": k}) }
	for want, data := range map[string][]byte{
		"not an .npz":              []byte("1,2,3\n"),
		"the file is cut short":    file(six, one)[:100],
		`"x": it is cut short`:     file(six[:len(six)-1], one),
		"pickled":                  file(npy("|O", "False", "2, 3", []byte{}), one),
		"more than the limit":      file(npy("<f4", "False", "99999999999, 3", []byte{}), one),
		"is fixed at 3, not 2":     file(npy("<f4", "False", "1, 2", []float32{1, 2}), one),
		"it holds 0.5":             file(six, npy("<f4", "False", "", float32(0.5))),
		"it holds 4.294967296e+09": file(six, npy("<i8", "False", "", int64(1<<32))),
		`no array for input "k"`:   npz(zip.Store, map[string][]byte{"x": six}),
		`"label" matches no input`: npz(zip.Store, map[string][]byte{"x": six, "k": one, "label": one}),
	} {
		_, err := planFrom(t, m, data)
		refused(t, err, want)
	}
}

func FuzzReadArray(f *testing.F) {
	f.Add(six)
	f.Add(npy(">U1", "True", "1, 2", []rune("ab")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := readArray(bytes.NewReader(data)); err == nil && len(a.Raw)*8 != a.Len()*a.Type.Bits() {
			t.Errorf("%d bytes for %s %v", len(a.Raw), a.Type, a.Dims)
		}
	})
}
