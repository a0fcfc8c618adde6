package learn

import (
	"math"
	"time"
)

const (
	// metricsPerRun is enough for a curve, and few enough to keep in a checkpoint.
	metricsPerRun = 200
	// recentEpisodes is the number whose mean is the current return.
	recentEpisodes = 100
)

// meter averages measurements between two Metrics. There are few, so a list is faster than a map.
type meter struct {
	Sums []sum
	// Returns and Lengths are rings of the recent episodes.
	Returns, Lengths [recentEpisodes]float64
}

type sum struct {
	Name         string
	Total, Count float64
}

func (m *meter) add(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	for i := range m.Sums {
		if s := &m.Sums[i]; s.Name == name {
			s.Total, s.Count = s.Total+value, s.Count+1
			return
		}
	}
	m.Sums = append(m.Sums, sum{name, value, 1})
}

// recent is the mean of one of the meter's rings, and NaN before any episode has ended.
func (r *run) recent(ring *[recentEpisodes]float64) (mean float64) {
	for _, x := range ring {
		mean += x
	}
	return mean / float64(min(r.Episodes, recentEpisodes))
}

func (r *run) progress() Progress {
	return Progress{Step: r.Step, Steps: r.config.Steps, Episodes: r.Episodes, Return: r.recent(&r.Meter.Returns)}
}

func (r *run) seconds() float64 { return time.Since(r.started).Seconds() }

func (r *run) metricsDue() bool {
	return r.Step > r.Measured && (r.Step-r.Measured >= r.config.Steps/metricsPerRun || r.Step == r.config.Steps)
}

// measure ends an interval of the metrics.
func (r *run) measure() {
	r.measureFeatures()
	r.measureRegret()
	r.measureHeldOut()
	r.Meter.add("return", r.recent(&r.Meter.Returns))
	r.Meter.add("episode_length", r.recent(&r.Meter.Lengths))
	metrics := Metrics{Step: r.Step, Episodes: r.Episodes, Updates: r.Updates, Seconds: r.seconds(), Values: map[string]float64{}}
	for _, s := range r.Meter.Sums {
		metrics.Values[s.Name] = s.Total / s.Count
	}
	r.Meter.Sums, r.Measured, r.History = r.Meter.Sums[:0], r.Step, append(r.History, metrics)
	if r.config.Metrics != nil {
		r.config.Metrics(metrics)
	}
}
