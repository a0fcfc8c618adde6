package logbook

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestOptuna(t *testing.T) {
	row := func(d trial) string {
		kind, banks, state, values := "banked", fmt.Sprint(d.banks, ".0"), "COMPLETE", fmt.Sprint(d.latency, ",", d.area)
		if d.i%3 == 0 {
			kind, banks = "flat", ""
		}
		switch d.i % 10 {
		case 1:
			state = "PRUNED"
		case 2:
			state, values = "FAIL", ","
		}
		return fmt.Sprintf("%d,%[1]d,%s,2026-05-01 10:00:%02[1]d,%[3]s,%d,%s,%d,%d,%s", d.i, values, banks, d.buffer, kind, d.pes, d.i%2, state)
	}
	// These two ended before they had drawn all their parameters.
	const partial = "60,60,,,2026-05-01 10:01:00,,256,banked,,,FAIL\n61,61,,,2026-05-01 10:01:01,,,,,,RUNNING\n"
	for _, header := range []string{
		",number,values_0,values_1,datetime_start,params_banks,params_buffer,params_kind,params_pes,user_attrs_node,state",
		",number,values,values,datetime_start,params,params,params,params,user_attrs,state\n,,0,1,,banks,buffer,kind,pes,node,",
	} {
		log := mustRead(t, Options{Objective: "values_0", Limits: []string{"values_1<30", "pes<=8"}}, sweep(header, 60, row)+partial)
		want := "params_banks[<1.0<2.0<3.0<4.0<5.0] if params_kind params_buffer[256<512<1024<2048<4096]~ params_kind[banked|flat] params_pes[1<2<4<8<16<32]~"
		if log.Format != "Optuna" || describe(log) != want || tally(log) != "48 worked, 6 failed, 6 unfinished" || resultNames(log)[0] != "values_1" {
			t.Errorf("got %s, %s, %s, %v", log.Format, describe(log), tally(log), resultNames(log))
		}
	}
}

func TestRayTune(t *testing.T) {
	log := mustRead(t, Options{}, sweep(",latency,timestamp,done,training_iteration,trial_id,time_total_s,config/pes,config/memory/buffer,config/banks,logdir", 40, func(d trial) string {
		if d.i%8 == 0 {
			return fmt.Sprintf("%d,,,,,a_%05[1]d,,%v,a_%05[1]d", d.i, d)
		}
		return fmt.Sprintf("%d,%v,1700000%03[1]d,False,%[3]d,a_%05[1]d,%[4]v,%v,a_%05[1]d", d.i, d.latency, min(d.i, 4), d.area, d)
	}))
	if log.Format != "Ray Tune" || strings.Join(paramNames(log), " ") != "config/pes config/memory/buffer config/banks" || tally(log) != "35 worked, 5 failed, 0 unfinished" {
		t.Errorf("got %s, %s, %s", log.Format, describe(log), tally(log))
	}
	if len(log.Notes) != 1 || !strings.HasPrefix(log.Notes[0], "3 trials ended before iteration 4") {
		t.Errorf("got %q", log.Notes)
	}
}

func TestHyperMapper(t *testing.T) {
	log := mustRead(t, Options{Objective: "Cycles"}, sweep("pes,buffer,banks,ALMs,Cycles,Valid,Timestamp", 40, func(d trial) string {
		return fmt.Sprint(d, ",", d.area, ",", d.latency, ",", d.pes < 32, ",", d.i*d.i)
	}))
	d := log.Data
	for row, point := range d.Points {
		if d.Feasible[row] != (point[0] < 5) || !(d.Results[0].Values[row] > 0) {
			t.Errorf("row %d: %v, with %v ALMs", row, d.Feasible[row], d.Results[0].Values[row])
		}
	}
	if log.Format != "HyperMapper" || describe(log) != usualSpace || !slices.Equal(resultNames(log), []string{"ALMs"}) {
		t.Errorf("got %s, %s, %v", log.Format, describe(log), resultNames(log))
	}
}

const cacheText = `{
"device_name": "A", "problem_size": [64, 64], "tune_params_keys": ["x", "type"],
"tune_params": {"x": [1, 2, 4, 8, 16, 32], "type": ["float", "NaN half"]}, "objective": "latency",
"cache": {
"1,float": {"x": 1, "type": "float", "latency": 9.5, "times": [9, 10], "compile_time": 3},
"2,float": {"x": 2, "type": "float", "latency": 8.5, "compile_time": NaN},
"4,float": {"x": 4, "type": "float", "latency": "RuntimeFailedConfig"},
"8,float": {"x": 8, "type": "float", "__error__": "CompilationFailedConfig"},
"16,float": {"x": 16, "type": "float", "latency": 1e+20},
"1,half": {"x": 1, "type": "NaN half", "latency": Infinity},
"2,half": {"x": 2, "type": "NaN half", "latency": 4.5},
"4,half": {"x": 4, "type": "NaN half", "latency": 3.5},`

func TestKernelTunerCachesEndAnywhere(t *testing.T) {
	const last = "\n" + `"8,half": {"x": 8, "type": "NaN half", "latency": 2.25}` + "}\n}"
	for end := range len(last) + 1 {
		log := mustRead(t, Options{}, cacheText+last[:end])
		want := "4 worked, 4 failed, 0 unfinished"
		if end >= len(last)-3 {
			want = "5 worked, 4 failed, 0 unfinished"
		}
		interrupted := slices.ContainsFunc(log.Notes, func(note string) bool { return strings.Contains(note, "interrupted") })
		if tally(log) != want || describe(log) != "x[1<2<4<8<16<32]~ type[float|NaN half]" || interrupted != (end < len(last)) {
			t.Errorf("ending in %q: got %s, %s, %q", last[:end], tally(log), describe(log), log.Notes)
		}
	}
	if _, err := read(t, Options{}, strings.Replace(cacheText, "8.5,", "8.5", 1)); err == nil || !strings.Contains(err.Error(), "damaged after line 6") {
		t.Errorf("got %v", err)
	}
}

func TestCachesOfSeveralDevicesAreContexts(t *testing.T) {
	log := mustRead(t, Options{}, cacheText, strings.Replace(cacheText, `"A"`, `"B"`, 1))
	if got := fmt.Sprint(log.ContextColumns, log.ContextCells, log.Targets, paramNames(log)); got != "[device_name] [[A] [B]] [0 1] [x type]" {
		t.Errorf("got %s", got)
	}
}
