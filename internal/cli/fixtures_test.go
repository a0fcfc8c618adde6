package cli

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort/install"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func named(s *build.Sketch, name string, dims ...int64) build.Value {
	return s.NamedInput(name, tensor.Float32, append(graph.Shape{graph.Symbol("batch")}, graph.FixedShape(dims...)...))
}

func dense(s *build.Sketch, name string) *graph.Model {
	s.Output(s.Op("MatMul", named(s, name, 64), s.Named("fc.weight", s.Uniform(tensor.Float32, -1, 1, 64, 64))))
	return s.Model()
}

// firstRow computes every row of x and returns one.
func firstRow(s *build.Sketch, x build.Value) *graph.Model {
	hidden := s.Op("Tanh", s.Op("MatMul", x, s.Weight(32, 256)))
	s.Output(s.Slice(s.Op("MatMul", hidden, s.Weight(256, 128)), 1, 0, 1))
	return s.Model()
}

var models = map[string]func(*build.Sketch) *graph.Model{
	// No rule applies.
	"dense":   func(s *build.Sketch) *graph.Model { return dense(s, "x") },
	"hostile": func(s *build.Sketch) *graph.Model { return dense(s, "<script>\x1b[2J") },

	"wasteful":       func(s *build.Sketch) *graph.Model { return firstRow(s, named(s, "x", 512, 32)) },
	"wasteful-fixed": func(s *build.Sketch) *graph.Model { return firstRow(s, s.Input(1, 512, 32)) },
	"unknown-operator": func(s *build.Sketch) *graph.Model {
		x := s.Op("Relu", s.Op("Identity", named(s, "x", 8)))
		s.Add(&graph.Node{Op: "Mystery", Domain: "com.example", Inputs: []string{x.Name}, Outputs: []string{"y"}})
		s.Port(graph.Port{Name: "y", Type: tensor.Float32})
		m := s.Model()
		m.Opsets = append(m.Opsets, graph.Opset{Domain: "com.example", Version: 1})
		return m
	},
	"vast": func(s *build.Sketch) *graph.Model { return firstRow(s, s.Input(1, 1<<25, 32)) },
	"partly-known": func(s *build.Sketch) *graph.Model {
		s.Output(s.Multi(&graph.Node{Op: "TopK"}, 2, s.Op("MatMul", s.Input(1, 8), s.Weight(8, 8)), s.Ints(3))[0])
		return s.Model()
	},
	"cycle": func(s *build.Sketch) *graph.Model {
		s.Output(s.Op("Relu", s.Op("Relu", named(s, "x", 8))))
		m := s.Model()
		m.Graph.Nodes[0].Inputs = m.Graph.Nodes[1].Outputs
		return m
	},
	"absurd": func(s *build.Sketch) *graph.Model {
		s.Output(s.Op("Relu", s.Input(1<<20, 1<<20, 1<<20)))
		return s.Model()
	},
	"nested": func(s *build.Sketch) *graph.Model {
		x, condition := named(s, "x", 8), s.TypedInput(tensor.Bool, 1)
		s.Output(s.Op("Relu", x))
		m := s.Model()
		leaf := m.Graph.Rename(func(name string) string { return name })
		leaf.Inputs = nil
		for range 100 {
			inner := *m.Graph
			inner.Inputs = nil
			m.Graph.Nodes = []*graph.Node{{
				Op: "If", Inputs: []string{condition.Name}, Outputs: leaf.Nodes[0].Outputs,
				Attrs: []graph.Attr{graph.Body("then_branch", &inner), graph.Body("else_branch", leaf)},
			}}
		}
		return m
	},
	"external": func(s *build.Sketch) *graph.Model { return external(s, "w.bin") },
	"escaping": func(s *build.Sketch) *graph.Model { return external(s, "../w.bin") },
}

// external adds to its input a float that is kept in another file. The numbers are onnx.proto's fields.
func external(s *build.Sketch, location string) *graph.Model {
	s.Output(s.Op("Add", named(s, "x", 8), s.Declare("w", graph.ConstInfo(tensor.Scalar(tensor.Float32, 1)))))
	sized := func(b []byte, field protowire.Number, data string) []byte {
		return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), data)
	}
	one := func(b []byte, field protowire.Number) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), 1)
	}
	entry := sized(sized(nil, 1, "location"), 2, location)
	weight := one(sized(sized(one(nil, 2), 8, "w"), 13, string(entry)), 14)
	m := s.Model()
	m.Graph.Extra = sized(nil, 5, string(weight))
	return m
}

// model KIND FILE [SEED] writes one of the models, or with the kind "truncated" half of one.
func writeModel(ts *testscript.TestScript, _ bool, args []string) {
	seed := uint64(0)
	if len(args) > 2 {
		var err error
		seed, err = strconv.ParseUint(args[2], 10, 64)
		ts.Check(err)
	}
	draw, parts := models[args[0]], 1
	if args[0] == "truncated" {
		draw, parts = models["dense"], 2
	}
	data, err := modelfile.Encode(draw(build.NewSketch(17, seed)))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), data[:len(data)/parts], 0o600))
}

// index configures pip with a package index on loopback. The library in its wheel does not load.
func serveIndex(ts *testscript.TestScript, _ bool, _ []string) {
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	library, err := archive.Create("onnxruntime/capi/libonnxruntime.so.1")
	ts.Check(err)
	_, err = library.Write([]byte("no library"))
	ts.Check(err)
	ts.Check(archive.Close())

	const name = "/onnxruntime-" + install.Pinned + "-cp312-cp312-manylinux_2_28_x86_64.manylinux_2_28_aarch64.macosx_13_0_universal2.whl"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == name {
			_, _ = w.Write(wheel.Bytes())
		} else {
			_, _ = fmt.Fprintf(w, `<a href="%s#sha256=%x">wheel</a>`, name, sha256.Sum256(wheel.Bytes()))
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv("PIP_CONFIG_FILE", os.DevNull)
	ts.Setenv("PIP_INDEX_URL", server.URL+"/simple")
}
