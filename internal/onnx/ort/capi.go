package ort

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// apiVersion is the OrtApi of ONNX Runtime 1.17. Later releases only append to it.
const apiVersion = 17

// function is a position in struct OrtApi of onnxruntime_c_api.h.
type function int

const (
	getErrorMessage                  function = 2
	createEnv                        function = 3
	disableTelemetryEvents           function = 6
	createSession                    function = 7
	run                              function = 9
	createSessionOptions             function = 10
	setOptimizedModelFilePath        function = 11
	enableProfiling                  function = 14
	disableMemPattern                function = 17
	setSessionLogSeverityLevel       function = 22
	setSessionGraphOptimizationLevel function = 23
	setIntraOpNumThreads             function = 24
	setInterOpNumThreads             function = 25
	sessionGetOutputCount            function = 31
	sessionGetOutputName             function = 37
	createTensorAsOrtValue           function = 48
	getTensorMutableData             function = 51
	fillStringTensor                 function = 52
	getStringTensorDataLength        function = 53
	getStringTensorContent           function = 54
	getTensorElementType             function = 60
	getDimensionsCount               function = 61
	getDimensions                    function = 62
	getTensorTypeAndShape            function = 65
	getValueType                     function = 67
	allocatorFree                    function = 76
	getAllocatorWithDefaultOptions   function = 78
	getValue                         function = 80
	getValueCount                    function = 81
	releaseStatus                    function = 93
	releaseSession                   function = 95
	releaseValue                     function = 96
	releaseTensorTypeAndShapeInfo    function = 99
	releaseSessionOptions            function = 100
	sessionEndProfiling              function = 110
	getAvailableProviders            function = 125
	releaseAvailableProviders        function = 126
	addSessionConfigEntry            function = 130
	appendProviderTensorRT           function = 170
	createTensorRTProviderOptions    function = 171
	releaseTensorRTProviderOptions   function = 174
	hasValue                         function = 192
	appendProviderCUDA               function = 204
	createCUDAProviderOptions        function = 205
	releaseCUDAProviderOptions       function = 208
	appendProvider                   function = 216
	appendProviderCANN               function = 220
	createCANNProviderOptions        function = 221
	releaseCANNProviderOptions       function = 224
	registerCustomOpsLibrary         function = 228
	appendProviderDnnl               function = 239
	createDnnlProviderOptions        function = 240
	releaseDnnlProviderOptions       function = 243
	getBuildInfoString               function = 254

	tableSize = getBuildInfoString + 1
)

// logFatal is ORT_LOGGING_LEVEL_FATAL: errors come back as statuses instead.
const logFatal = 4

// library is the loaded C API. It exists only in a worker, on one thread.
type library struct {
	handle         uintptr
	table          *[tableSize]uintptr
	version        string
	env, allocator uintptr
	// err is the first failure since takeError. While it is set, do does nothing,
	// so a sequence of calls needs one check.
	err error
}

func loadLibrary(path string) (*library, error) {
	handle, err := openLibrary(path)
	if err != nil {
		return nil, err
	}
	entry, err := findSymbol(handle, "OrtGetApiBase")
	if err != nil {
		return nil, errors.New("it does not export OrtGetApiBase")
	}
	base := (*struct{ getAPI, getVersion uintptr })(pointerFrom(entry))
	l := &library{handle: handle, version: goString((*byte)(pointerFrom(base.getVersion)))}
	if l.table = (*[tableSize]uintptr)(pointerFrom(base.getAPI, apiVersion)); l.table == nil {
		return nil, fmt.Errorf("version %s is older than 1.%d", l.version, apiVersion)
	}
	l.do(createEnv, logFatal, uintptr(unsafe.Pointer(cString("burnish"))), uintptr(unsafe.Pointer(&l.env)))
	l.do(disableTelemetryEvents, l.env)
	l.do(getAllocatorWithDefaultOptions, uintptr(unsafe.Pointer(&l.allocator)))
	if err := l.takeError(); err != nil {
		return nil, err
	}
	return l, nil
}

// do calls a function that returns an OrtStatus. Go memory must be converted
// to uintptr in the argument list itself, which keeps it alive and in place.
//
//go:uintptrescapes
func (l *library) do(f function, args ...uintptr) {
	if l.err == nil {
		status, _, _ := purego.SyscallN(l.table[f], args...)
		l.note(status)
	}
}

func (l *library) note(status uintptr) {
	if status != 0 {
		message := goString((*byte)(pointerFrom(l.table[getErrorMessage], status)))
		l.fail(errors.New(strings.Join(strings.Fields(message), " ")))
		l.release(releaseStatus, status)
	}
}

func (l *library) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *library) takeError() error {
	err := l.err
	l.err = nil
	return err
}

// release frees objects, also after a failure.
func (l *library) release(f function, objects ...uintptr) {
	for _, object := range objects {
		if object != 0 {
			purego.SyscallN(l.table[f], object)
		}
	}
}

// takeString copies and frees a string from the default allocator.
func (l *library) takeString(p *byte) string {
	s := goString(p)
	if p != nil {
		l.do(allocatorFree, l.allocator, uintptr(unsafe.Pointer(p)))
	}
	return s
}

func (l *library) build() string {
	return goString((*byte)(pointerFrom(l.table[getBuildInfoString])))
}

func (l *library) providers() []string {
	var list **byte
	var count int32
	l.do(getAvailableProviders, uintptr(unsafe.Pointer(&list)), uintptr(unsafe.Pointer(&count)))
	var names []string
	for _, name := range unsafe.Slice(list, count) {
		names = append(names, goString(name))
	}
	l.do(releaseAvailableProviders, uintptr(unsafe.Pointer(list)), uintptr(count))
	return names
}

// pointerFrom calls a C function that returns a pointer to memory that Go does not manage.
func pointerFrom(fn uintptr, args ...uintptr) unsafe.Pointer {
	result, _, _ := purego.SyscallN(fn, args...)
	return *(*unsafe.Pointer)(unsafe.Pointer(&result))
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func goString(p *byte) string {
	if p == nil {
		return ""
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
