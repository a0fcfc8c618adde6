package logbook

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// withColumn is a log whose first parameter x cycles through some cells.
func withColumn(cells string) string {
	all := strings.Split(cells, ";")
	return sweep("x,pes,buffer,banks,latency", 60, func(d trial) string { return fmt.Sprintf(`"%s",%v,%v`, all[d.i%len(all)], d, d.latency) })
}

func TestLevelsAndTheirOrder(t *testing.T) {
	for cells, want := range map[string]string{
		"8;16;8.0;8;4;08":             "x[4<8<16]~",
		"3;1;4;2":                     "x[1<2<3<4]",
		"0;4;1;2;8;16":                "x[0<1<2<4<8<16]~",
		"-1;0.5;-0;0":                 "x[-1<-0<0.5]",
		"1MB;4KB;1024KB;64 KiB":       "x[4KB<64 KiB<1MB]~",
		"512;1K;1024;2k":              "x[512<1K<2k]~",
		"1.2GHz;800MHz;1GHz":          "x[800MHz<1GHz<1.2GHz]",
		"TRUE;false;True;TRUE":        "x[false<TRUE]",
		"High;low;medium;High":        "x[low<medium<High]",
		"on;off":                      "x[off<on]",
		"XL;S;L;M":                    "x[S<M<L<XL]",
		"-O3;-O1;-O2":                 "x[-O1<-O2<-O3]",
		"fp32;fp8;fp16":               "x[fp8<fp16<fp32]~",
		"ws;os;is;ws;WS":              "x[is|os|ws]",
		"café;cafe\u0301;ｔｅａ;tea;tea": "x[café|tea]",
		"N;T;n":                       "x[N|T|n]",
		"off;;flatten":                "x[|flatten|off]",
		"4;;2;NA;8;nan":               "x[<2<4<8]~",
		"auto;4;2;unlimited":          "x[auto<2<4<unlimited]",
		"4x4;2x8;16x1":                "x[16x1|2x8|4x4]",
		"4,1;4,10;8,2":                "x[4,1|4,10|8,2]",
		"7":                           "x[7]",
		"=cmd();'=cmd();'@a;safe":     "x[=cmd()|@a|safe]",
	} {
		log := mustRead(t, Options{}, withColumn(cells))
		if got := describe(log); got != want+" "+usualSpace {
			t.Errorf("%s: got %s, want %s", cells, got, want)
		}
	}
}

func TestSlipsOfThePenAreNotProposed(t *testing.T) {
	for _, slip := range []string{"", "n/a", "#REF!", "about 8", "1O"} {
		log := mustRead(t, Options{}, usual(40)+slip+",256,1,5,3\n")
		if describe(log) != usualSpace || log.Data.Len() != 40 || len(log.Notes) != 1 || !strings.Contains(log.Notes[0], "in row 42 of log1.csv") {
			t.Errorf("%q: got %s, %q", slip, describe(log), log.Notes)
		}
	}
	log := mustRead(t, Options{}, withColumn("flatten;off")+"flaten,1,256,1,5\n")
	if len(log.Notes) != 1 || !strings.HasPrefix(log.Notes[0], `x is "flaten" only in row 62`) {
		t.Errorf("got %q", log.Notes)
	}
}

func TestAContinuousParameterGetsValuesBetweenTheLoggedOnes(t *testing.T) {
	log := mustRead(t, Options{}, sweep("rate,width,gap,pes,latency", 40, func(d trial) string {
		return fmt.Sprintf("%g,%d,%.2f,%d,%v", math.Pow(10, -5+4*d.noise.Float64()), 16*(1+d.noise.IntN(200)), 3*d.noise.Float64(), d.pes, d.latency)
	}))
	params := log.Data.Space.Params
	if len(params) != 4 {
		t.Fatalf("got %s", describe(log))
	}
	for i, p := range params[:3] {
		if !p.Real || p.Levels() < 70 || p.Log != (i == 0) || !slices.IsSorted(p.Numbers) {
			t.Errorf("got %+v", p)
		}
	}
	if slices.ContainsFunc(params[1].Numbers, func(v float64) bool { return math.Mod(v, 16) != 0 }) || slices.ContainsFunc(params[2].Values, func(s string) bool { return len(s) > 4 }) {
		t.Errorf("the grid is finer than the log: %v, %v", params[1].Values, params[2].Values)
	}
	if slices.ContainsFunc(params[0].Values, func(s string) bool { return strings.HasPrefix(s, "0.0000") }) {
		t.Errorf("the grid lacks the log's exponents: %v", params[0].Values)
	}
}

func TestResultsAreNotTakenForParameters(t *testing.T) {
	cells := map[string]func(trial) any{
		"pes": func(d trial) any { return d.pes }, "buffer": func(d trial) any { return d.buffer }, "banks": func(d trial) any { return d.banks },
		"latency": func(d trial) any { return d.latency }, "area": func(d trial) any { return d.area },
		"Flaeche":      func(d trial) any { return d.area },
		"macs":         func(d trial) any { return d.pes * d.banks },
		"DSPs":         func(d trial) any { return 3 * d.pes },
		"id":           func(d trial) any { return d.i * 7 % 101 },
		"#":            func(d trial) any { return d.i + 1 },
		"Lauf":         func(d trial) any { return d.i*37%80 + 1 },
		"t":            func(d trial) any { return 1.7e9 + 61.5*float64(d.i) },
		"when":         func(d trial) any { return fmt.Sprintf("2026-05-%02d", 1+d.i/20) },
		"variant":      func(d trial) any { return fmt.Sprintf("cfg_%d_%d_%d", d.pes, d.buffer, d.banks) },
		"seed":         func(d trial) any { return d.i % 3 },
		"compile_time": func(d trial) any { return d.noise.Float64() },
		"wobble":       func(d trial) any { return d.noise.Float64() },
		"limiter":      func(d trial) any { return map[bool]string{true: "compute", false: "memory"}[d.pes < 8] },
		"dram_latency": func(d trial) any { return 50 << d.noise.IntN(3) },
		"dataflow":     func(d trial) any { return []string{"ws", "os"}[d.noise.IntN(2)] },
		"stages":       func(d trial) any { return int(math.Log2(float64(d.pes)) + float64(d.banks)/4 + d.noise.Float64()) },
		"Masse":        func(d trial) any { return math.Log2(float64(d.pes*d.buffer)) + float64(d.banks) + d.noise.Float64() },
		"Rest":         func(d trial) any { return math.Log2(float64(d.pes)) + 5*d.noise.Float64() },
		"vdd":          func(d trial) any { return 0.5 + float64(d.i*37%80)/160 },
		"bin":          func(d trial) any { return d.i * 37 % 80 / 20 },
		"Bemerkung":    func(d trial) any { return []string{"nochmal", "", "", "", ""}[d.i%5] },
		"routbar":      func(d trial) any { return map[bool]string{true: "WAHR", false: "FALSCH"}[d.pes < 16] },
		"#lanes":       func(d trial) any { return 1 + d.noise.IntN(3) },
	}
	for header, want := range map[string]string{
		"pes,buffer,banks,area,latency":                     "",
		"pes,buffer,banks,DSPs,compile_time,latency":        "",
		"latency,area,pes,buffer,banks":                     "",
		"area,pes,buffer,banks,latency":                     "",
		"id,when,variant,seed,pes,buffer,banks,latency":     "",
		"#,Lauf,t,pes,buffer,banks,latency":                 "",
		"area,banks,buffer,latency,pes":                     "banks buffer pes",
		"#lanes,pes,buffer,banks,latency":                   "#lanes pes buffer banks",
		"pes,buffer,banks,Flaeche,latency":                  "; taken for results, but may be parameters: Flaeche",
		"latency,pes,Masse,buffer,banks":                    "; taken for parameters, but may be results: buffer, banks; taken for results, but may be parameters: Masse",
		"pes,buffer,banks,Rest,latency":                     "; taken for results, but may be parameters: Rest",
		"stages,pes,buffer,banks,latency":                   "stages pes buffer banks; taken for parameters, but may be results: stages, pes",
		"pes,vdd,buffer,banks,bin,latency":                  "pes vdd buffer banks bin; taken for parameters, but may be results: vdd, bin",
		"pes,buffer,banks,latency,Bemerkung":                "; taken for results, but may be parameters: Bemerkung",
		"pes,buffer,banks,latency,routbar":                  "; if routbar says whether a design worked, give --feasible 'routbar'; taken for results, but may be parameters: routbar",
		"pes,buffer,banks,macs,latency":                     "; taken for results, but may be parameters: macs",
		"pes,buffer,banks,latency,limiter":                  "; taken for results, but may be parameters: limiter",
		"pes,buffer,banks,limiter,latency":                  "pes buffer banks limiter; taken for parameters, but may be results: pes, limiter",
		"pes,buffer,banks,wobble,latency":                   "pes buffer banks wobble; taken for parameters, but may be results: wobble",
		"pes,dram_latency,buffer,banks,latency":             "pes dram_latency buffer banks; taken for parameters, but may be results: dram_latency",
		"pes,buffer,banks,latency,area,dataflow":            "pes buffer banks dataflow; taken for parameters, but may be results: dataflow",
		"pes,latency,buffer,area,banks,compile_time,macs,t": "; taken for parameters, but may be results: buffer, banks",
	} {
		log := mustRead(t, Options{}, sweep(header, 80, func(d trial) string {
			var row []string
			for name := range strings.SplitSeq(header, ",") {
				row = append(row, fmt.Sprint(cells[name](d)))
			}
			return strings.Join(row, ",")
		}))
		got := strings.Join(paramNames(log), " ")
		if got == "pes buffer banks" {
			got = ""
		}
		for _, note := range log.Notes {
			guess, _, _ := strings.Cut(note, ";")
			got += "; " + guess
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestAComputedColumnIsFoundAmongManyParameters(t *testing.T) {
	header := ""
	for i := range 2 * mostInputs {
		header += fmt.Sprint("knob_", i, ",")
	}
	log := mustRead(t, Options{}, sweep(header+"pes,banks,macs,latency", 150, func(d trial) (row string) {
		for range 2 * mostInputs {
			row += fmt.Sprint(d.noise.IntN(3), ",")
		}
		return row + fmt.Sprint(d.pes, ",", d.banks, ",", d.pes*d.banks, ",", d.latency)
	}))
	if got := resultNames(log); !slices.Equal(got, []string{"macs"}) {
		t.Errorf("got %v, %q", got, log.Notes)
	}
}

func TestMergedCellsRepeatTheValueAbove(t *testing.T) {
	text := func(merged bool) string {
		return sweep("x,y,pes,latency", 36, func(d trial) string {
			x, y := fmt.Sprint(d.i/12), fmt.Sprint(d.i/4%3)
			if merged && d.i%12 > 0 {
				x = ""
			}
			if merged && d.i%4 > 0 {
				y = ""
			}
			return fmt.Sprint(x, ",", y, ",", d.pes, ",", d.latency)
		})
	}
	if got, want := mustRead(t, Options{}, text(true)), mustRead(t, Options{}, text(false)); !reflect.DeepEqual(got.Data, want.Data) || len(got.Notes) != len(want.Notes)+2 {
		t.Errorf("got %s, %q", describe(got), got.Notes)
	}
	for name, other := range map[string]string{
		"a setting": withColumn("4;;;4;;8;2;"),
		"a result": sweep("area,pes,buffer,banks,latency", 60, func(d trial) string {
			if d.i%3 > 0 {
				return fmt.Sprint(",", d, ",failed")
			}
			return fmt.Sprint(d.area+float64(d.i)/1000, ",", d, ",", d.latency)
		}),
	} {
		if log := mustRead(t, Options{}, other); strings.Contains(strings.Join(log.Notes, ""), "merged") {
			t.Errorf("%s: got %q", name, log.Notes)
		}
	}
}

func TestAnObjectiveMayBeADuration(t *testing.T) {
	for form, want := range map[string]float64{"1:02:%02d": 3723, "2 days 00:00:%02d.500000": 172803.5, `"1 day, 0:00:%02d"`: 86403} {
		log := mustRead(t, Options{}, sweep("pes,buffer,banks,latency", 40, func(d trial) string { return fmt.Sprintf("%v,"+form, d, d.i) }))
		if got := log.Data.Objective[3]; got != want || log.Units["latency"].Text != "s" {
			t.Errorf("%s: got %v %v", form, got, log.Units)
		}
	}
}

func TestRepeatsDoNotMakeAParameterLookDerived(t *testing.T) {
	few := sweep("pes,buffer,banks,rank,latency", 12, func(d trial) string { return fmt.Sprint(d, ",", 1+d.i*5%6, ",", d.latency) })
	log := mustRead(t, Options{}, few, few, few, few, few)
	if got := strings.Join(paramNames(log), " "); got != "pes buffer banks rank" || log.Data.Len() != 60 {
		t.Errorf("got %s, %q", got, log.Notes)
	}
}

func TestFlagsOverrideTheRoles(t *testing.T) {
	for want, o := range map[string]Options{
		"pes area":   {Params: []string{"AREA", "pes"}},
		"pes buffer": {Ignore: []string{"banks"}},
	} {
		if got := strings.Join(paramNames(mustRead(t, o, usual(40))), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAListOfColumnsMayCutANameAtItsComma(t *testing.T) {
	text := strings.Replace(usual(40), "buffer", `"buffer, KB"`, 1)
	if got := paramNames(mustRead(t, Options{Params: []string{"pes", "buffer", " KB", "banks"}}, text)); !slices.Equal(got, []string{"pes", "buffer, KB", "banks"}) {
		t.Errorf("got %q", got)
	}
}

func TestValuesWidenOrderAndRestrict(t *testing.T) {
	log := mustRead(t, Options{Values: []string{"x=os,ws,is", "banks=4,5,8"}}, withColumn("ws;is;os"))
	if got := describe(log); !strings.HasPrefix(got, "x[os<ws<is] pes[") || !strings.Contains(got, "banks[1<2<3<4<5<8]") || allowed(log) != "4 5 8" {
		t.Errorf("got %s, of which %s are allowed", got, allowed(log))
	}
}

// Every fourth of 40 rows has the second cell of a pair, and the others the first.
func TestFailedRows(t *testing.T) {
	const failures, pending, none = "30 worked, 10 failed, 0 unfinished", "30 worked, 0 failed, 10 unfinished", "40 worked, 0 failed, 0 unfinished"
	for _, c := range []struct {
		header, good, bad string
		o                 Options
		want              string
	}{
		{"latency", "%v", "", Options{}, failures},
		{"latency", "%v", "NaN", Options{}, failures},
		{"latency", "%v", "-inf", Options{}, failures},
		{"latency", "%v", "#DIV/0!", Options{}, failures},
		{"latency", "%v", "does not route", Options{}, failures},
		{"latency", "%v", ">3600", Options{}, failures},
		{"latency", "%v", "0", Options{}, failures},
		{"latency", "%v", "-1", Options{}, failures},
		{"latency", "%v", "1e20", Options{}, failures},
		{"latency", "%v", "9999", Options{}, failures},
		{"latency", "%v", "2147483647", Options{}, failures},
		{"latency", "%v", "1.7976931348623157e308", Options{}, failures},
		{"latency", "%v", "1000", Options{}, none},
		{"latency", "%v", "1000", Options{Failed: []string{"1e3"}}, failures},
		{"latency", "%v", "0", Options{Failed: []string{"none"}}, none},
		{"latency", "%v", "running", Options{}, pending},
		{"slack", "-%v", "-1", Options{Objective: "slack"}, none},
		{"slack", "-%v", "0", Options{Objective: "slack"}, none},
		{"latency,Valid", "%v,True", "0.5,False", Options{}, failures},
		{"latency,failed", "%v,0", "0.5,1", Options{}, failures},
		{"latency,exit_code", "%v,0", "0.5,137", Options{}, failures},
		{"latency,status", "%v,OK", "0.5,no room", Options{}, failures},
		{"latency,status", "%v,", "0.5,FAILED", Options{}, failures},
		{"latency,status", "%v,done", ",queued", Options{}, pending},
		{"latency,Vivado", "%v,PASS", "0.5,FAIL", Options{}, failures},
		{"latency,error", "%v,", "0.5,no room", Options{}, failures},
		{"latency,error", "%v,0.25", "0.5,0.5", Options{}, none},
		{"latency,Gültig", "%v,WAHR", "0.5,FALSCH", Options{}, failures},
		{"latency,area", "%v,%[2]v", "0.5,timeout", Options{}, failures},
		{"latency,area", "%v,%[2]v", "0.5,timeout", Options{Ignore: []string{"area"}}, none},
		{"latency,area", "%v,%[2]v", "0.5,", Options{}, none},
		{"latency,closed", "%v,yes", "0.5,no", Options{Feasible: "closed"}, failures},
		{"latency,colour", "%v,green", "0.5,red", Options{Feasible: "colour=Green,blue"}, failures},
	} {
		log := mustRead(t, c.o, sweep("pes,buffer,banks,"+c.header, 40, func(d trial) string {
			if d.i%4 == 0 {
				return fmt.Sprint(d, ",", c.bad)
			}
			return fmt.Sprintf("%v,"+c.good, d, d.latency)
		}))
		if got := tally(log); got != c.want || describe(log) != usualSpace || math.IsNaN(log.Data.Objective[0]) != (c.want != none) {
			t.Errorf("%+v: got %s, %s", c, got, describe(log))
		}
	}
}

func TestEmptyRowsAtTheEndMayBeUntried(t *testing.T) {
	for tail, want := range map[string]bool{"1,256,9,,\n2,256,9,,\n": true, "1,256,9,,\n2,256,9,,\n4,256,9,30,7\n": false, "1,256,9,pending,\n2,256,9,pending,\n": false} {
		log := mustRead(t, Options{}, usual(40)+tail)
		if got := len(log.Notes) == 1 && strings.HasPrefix(log.Notes[0], "the last 2 rows have no latency"); got != want {
			t.Errorf("%q: got %q", tail, log.Notes)
		}
	}
}

func TestZeroAmongCountsIsAResult(t *testing.T) {
	log := mustRead(t, Options{Objective: "violations"}, sweep("pes,buffer,banks,violations", 40, func(d trial) string { return fmt.Sprint(d, ",", d.banks-1) }))
	if !slices.Contains(log.Data.Objective, 0) || len(log.Notes) != 1 || !strings.Contains(log.Notes[0], "--failed 0") {
		t.Errorf("got %v, %q", log.Data.Objective, log.Notes)
	}
}

// allowed lists the levels that the last limit leaves.
func allowed(log *Log) string {
	limit := log.Limits[len(log.Limits)-1]
	var values []string
	for level, text := range log.Data.Space.Params[log.Data.Space.Index(limit.Name)].Values {
		if limit.Allowed[level] {
			values = append(values, text)
		}
	}
	return strings.Join(values, " ")
}

func TestLimitsOnParameters(t *testing.T) {
	for _, c := range [][3]string{
		{"1;2;4;8", "x <= 4", "1 2 4"},
		{"1;2;4;8", "X>2.5", "4 8"},
		{"1;2;4;8", "x==4.0", "4"},
		{"1;2;4;8", "x≠3", "1 2 4 8"},
		{"4KB;1MB;64KB;2MB", "x<1024kB", "4KB 64KB"},
		{"4KB;64KB;256KB", "x<=64", "4KB 64KB"},
		{"low;high;medium", "x>=Medium", "medium high"},
		{"ws;os;is", "x!=os", "is ws"},
		{"auto;2;8;unlimited", "x<=100", "2 8"},
	} {
		if got := allowed(mustRead(t, Options{Limits: []string{c[1]}}, withColumn(c[0]))); got != c[2] {
			t.Errorf("%s of %s: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestCandidatesAddLevelsInTheLogsSpelling(t *testing.T) {
	log := mustRead(t, Options{Candidates: "c.csv"}, withColumn("7"), "c.csv", "Banks;buffer;pes;note\n1;256;8.0;a\n1;256;8;b\n2;1K;64;c\n")
	var got []string
	for _, point := range log.Candidates {
		got = append(got, strings.Join(log.Data.Space.Spell(point), " "))
	}
	if !slices.Equal(got, []string{"7 8 256 1", "7 64 1024 2"}) {
		t.Errorf("got %q", got)
	}
}
