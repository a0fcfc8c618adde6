package ort

import (
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

const cpuProvider = "cpu"

// shortName turns "CUDAExecutionProvider" or "CUDA" into "cuda".
func shortName(name string) string {
	short := strings.TrimSuffix(strings.ToLower(name), "executionprovider")
	if short == "directml" {
		return "dml"
	}
	return short
}

// optionObjects lists the providers that are added with an options object.
var optionObjects = map[string]struct{ create, add, release function }{
	"cuda":     {createCUDAProviderOptions, appendProviderCUDA, releaseCUDAProviderOptions},
	"tensorrt": {createTensorRTProviderOptions, appendProviderTensorRT, releaseTensorRTProviderOptions},
	"dnnl":     {createDnnlProviderOptions, appendProviderDnnl, releaseDnnlProviderOptions},
	"cann":     {createCANNProviderOptions, appendProviderCANN, releaseCANNProviderOptions},
}

// exportedAdders lists the providers that are added by an exported function,
// whose second argument is a device number or flags.
var exportedAdders = map[string]string{
	"dml":      "OrtSessionOptionsAppendExecutionProvider_DML",
	"coreml":   "OrtSessionOptionsAppendExecutionProvider_CoreML",
	"rocm":     "OrtSessionOptionsAppendExecutionProvider_ROCM",
	"migraphx": "OrtSessionOptionsAppendExecutionProvider_MIGraphX",
	"nnapi":    "OrtSessionOptionsAppendExecutionProvider_Nnapi",
}

// genericNames holds the spellings that every release of
// SessionOptionsAppendExecutionProvider takes. Later ones take full names too.
var genericNames = map[string]string{
	"xnnpack": "XNNPACK", "qnn": "QNN", "openvino": "OpenVINO", "azure": "AZURE",
	"vitisai": "VitisAI", "webgpu": "WebGPU", "snpe": "SNPE",
}

// addProvider puts a provider, with its default settings, before the CPU.
func (l *library) addProvider(options uintptr, full string) {
	name := shortName(full)
	if name == cpuProvider || l.err != nil {
		return
	}
	if name == "dml" {
		l.do(disableMemPattern, options) // DirectML refuses memory patterns
	}
	if kind, ok := optionObjects[name]; ok {
		var settings uintptr
		l.do(kind.create, uintptr(unsafe.Pointer(&settings)))
		l.do(kind.add, options, settings)
		l.release(kind.release, settings)
		if name == "tensorrt" {
			l.addProvider(options, "cuda") // for the nodes that TensorRT does not take
		}
		return
	}
	if symbol, ok := exportedAdders[name]; ok {
		if add, err := findSymbol(l.handle, symbol); err == nil {
			status, _, _ := purego.SyscallN(add, options, 0)
			l.note(status)
			return
		}
	}
	if generic, ok := genericNames[name]; ok {
		full = generic
	}
	l.do(appendProvider, options, uintptr(unsafe.Pointer(cString(full))), 0, 0, 0)
}
