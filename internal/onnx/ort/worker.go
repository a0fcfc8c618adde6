package ort

// WorkerMain returns at once unless this process was started as a worker.
func WorkerMain() {}

const cpuProvider, layoutTensor = "cpu", "tensor"

func shortName(s string) string { return s }
func cpuModel() string          { return "" }
