package main

import (
	"maps"
	"slices"
	"testing"
)

// BenchmarkStep is for profiles: go test ./bench/learn/nn -bench Step/lstm -cpu 1,2 -cpuprofile cpu.out
func BenchmarkStep(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		b.Run(name, func(b *testing.B) {
			t := newTrainer(name)
			fastest := b.Elapsed() + 1<<62
			for b.Loop() {
				start := b.Elapsed()
				if _, err := t.step(); err != nil {
					b.Fatal(err)
				}
				fastest = min(fastest, b.Elapsed()-start)
			}
			b.ReportMetric(float64(fastest), "fastest-ns")
		})
	}
}
