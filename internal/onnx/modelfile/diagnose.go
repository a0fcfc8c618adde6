package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

const lfsPointer = "is a Git LFS pointer, not the file it stands for; run `git lfs pull` or download the file itself"

func isLFSPointer(data []byte) bool {
	return bytes.HasPrefix(data, []byte("version https://git-lfs."))
}

// signatures tells the formats that get mistaken for ONNX.
var signatures = []struct {
	offset      int
	magic, what string
}{
	{0, "\x1f\x8b", "a gzip archive; unpack it first"},
	{0, "\xfd7zXZ", "an xz archive; unpack it first"},
	{0, "\x28\xb5\x2f\xfd", "a zstd archive; unpack it first"},
	{0, "BZh", "a bzip2 archive; unpack it first"},
	{257, "ustar", "a tar archive; unpack it first"},
	{0, "PK\x03\x04", "a zip archive; unpack it first"},
	{4, "ORTM", "a model in ONNX Runtime's .ort format; use the .onnx file that it was made from"},
	{4, "TFL3", "a TensorFlow Lite model; convert it to ONNX first"},
	{0, "\x89HDF", "an HDF5 or Keras file; convert it to ONNX first"},
	{0, "GGUF", "a GGUF model; export the original model to ONNX"},
	{0, "\x93NUMPY", "a NumPy array; input data goes to --inputs"},
	{8, `{"`, "a safetensors file, which has weights but no graph; export the model to ONNX"},
}

func foreignFormat(data []byte) string {
	head := data[:min(len(data), 512)]
	if bytes.HasPrefix(head, []byte("PK")) && bytes.Contains(head, []byte(".pkl")) {
		return "a PyTorch checkpoint; export the model with torch.onnx.export"
	}
	if len(head) > 1 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5 {
		return "a Python pickle or PyTorch checkpoint; export the model to ONNX"
	}
	text := bytes.TrimLeft(head, "\ufeff \t\r\n")
	switch {
	case bytes.HasPrefix(text, []byte("<!")), bytes.HasPrefix(bytes.ToLower(text), []byte("<html")):
		return "an HTML page; download the raw file, not the page that shows it"
	case bytes.HasPrefix(text, []byte("ir_version")):
		return "protobuf text; save the model in binary form with onnx.save"
	case bytes.HasPrefix(text, []byte(`{"`)), bytes.HasPrefix(text, []byte("{\n")), bytes.HasPrefix(text, []byte("{\r\n")):
		return "JSON text; name the binary .onnx file"
	}
	for _, s := range signatures {
		if bytes.HasPrefix(head[min(s.offset, len(head)):], []byte(s.magic)) {
			return s.what
		}
	}
	return ""
}

// diagnose explains a file whose outermost message is not a whole ModelProto.
func diagnose(data []byte) error {
	if len(data) == 0 {
		return errors.New("the file is empty; export or download the model again")
	}
	if isLFSPointer(data) {
		return errors.New(lfsPointer)
	}
	cut, whole := lastField(data)
	if whole && find(data, modelGraph) != nil {
		return nil
	}
	if what := foreignFormat(data); what != "" {
		return errors.New("this is not an ONNX model but " + what)
	}
	// Every known writer starts with the IR version.
	if first, ok := next(data); !ok || first.tag != modelIR || first.n == 0 || first.n > 100 {
		return errors.New("this is not an ONNX model; export the model to ONNX, or check the path")
	}
	const advice = "; it was cut short, so copy or download it again"
	switch {
	case whole:
		return nil
	case cut.tag == modelGraph:
		return errors.New("the file ends inside " + cutPlace(cut.bytes) + advice)
	case cut.tag == modelFunction:
		return fmt.Errorf("the file ends inside function %q%s", find(cut.bytes, functionName), advice)
	case find(data, modelGraph) != nil:
		return errors.New("the file ends inside the fields that follow the graph; it was cut short or has stray bytes at its end, so copy or download it again")
	default:
		return errors.New("the file ends before its graph, so it is cut short or is not an ONNX model")
	}
}

// lastField returns the field in which a message breaks off, unless it is whole.
func lastField(b []byte) (f field, whole bool) {
	for len(b) > 0 {
		var ok bool
		if f, ok = next(b); !ok {
			return f, false
		}
		b = b[len(f.wire):]
	}
	return f, true
}

// cutPlace names the part of a graph in which it breaks off.
func cutPlace(b []byte) string {
	f, whole := lastField(b)
	named := func(kind string, t tag) string {
		if name := find(f.bytes, t); len(name) > 0 {
			return fmt.Sprintf("%s %q", kind, name)
		}
		return "one of the graph's " + kind + "s"
	}
	switch {
	case whole:
	case f.tag == graphInitializer:
		return named("initializer", tensorName)
	case f.tag == graphNode && len(find(f.bytes, nodeName)) == 0 && find(f.bytes, nodeOutput) != nil:
		return named("the node that makes", nodeOutput)
	case f.tag == graphNode:
		return named("node", nodeName)
	case f.tag == graphInput:
		return named("input", portName)
	case f.tag == graphOutput:
		return named("output", portName)
	}
	return "the graph"
}

// label is Node.Label with the operator, which is the file's text, made safe to print.
func label(n *graph.Node) string {
	safe := *n
	quoted := strconv.Quote(n.Op)
	if safe.Op = quoted[1 : len(quoted)-1]; n.Op == "" {
		safe.Op = "blank"
	}
	return safe.Label()
}
