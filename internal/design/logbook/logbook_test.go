package logbook

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/burnish-rl/burnish/internal/fault"
)

// read reads logs from their texts, in a folder of their own. A name with an extension
// before a text, as "c.csv", saves it under that name for an option to refer to.
func read(t testing.TB, o Options, texts ...string) (*Log, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	var logs []string
	for i := 0; i < len(texts); i++ {
		name := fmt.Sprintf("log%d.csv", len(logs)+1)
		if texts[i] == o.Candidates && o.Candidates != "" || texts[i] == o.Features && o.Features != "" {
			name, i = texts[i], i+1
		} else {
			logs = append(logs, name)
		}
		if err := os.WriteFile(name, []byte(texts[i]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if o.Objective == "" {
		o.Objective = "latency"
	}
	return Read(logs, o)
}

func mustRead(t *testing.T, o Options, texts ...string) *Log {
	t.Helper()
	log, err := read(t, o, texts...)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// trial is a design of the logs that these tests make up. Its results follow from it.
type trial struct {
	i, pes, buffer, banks int
	latency, area         float64
	noise                 *rand.Rand
}

// sweep writes a header and n different designs in a random order.
func sweep(header string, n int, row func(trial) string) string {
	rng := rand.New(rand.NewPCG(1, 2))
	lines := []string{header}
	for i, code := range rng.Perm(150)[:n] {
		d := trial{i: i, pes: 1 << (code % 6), buffer: 256 << (code / 6 % 5), banks: 1 + code/30, noise: rng}
		d.latency = 100/float64(d.pes) + 1024/float64(d.buffer) + 0.125*float64(d.banks)
		d.area = float64(d.pes) + float64(d.buffer)/128 + 0.25*float64(d.banks)
		lines = append(lines, row(d))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (d trial) String() string { return fmt.Sprintf("%d,%d,%d", d.pes, d.buffer, d.banks) }

func usual(n int) string {
	return sweep("pes,buffer,banks,latency,area", n, func(d trial) string { return fmt.Sprint(d, ",", d.latency, ",", d.area) })
}

const usualSpace = "pes[1<2<4<8<16<32]~ buffer[256<512<1024<2048<4096]~ banks[1<2<3<4<5]"

func TestEveryWayToSaveALogGivesTheSameData(t *testing.T) {
	text := usual(40)
	want := mustRead(t, Options{}, text)
	if describe(want) != usualSpace || !slices.Equal(resultNames(want), []string{"area"}) {
		t.Fatalf("got %s and %v", describe(want), resultNames(want))
	}
	header, body, _ := strings.Cut(text, "\n")
	german := strings.NewReplacer(",", ";", ".", ",").Replace(text)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, ",", "\t"))
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	for name, saved := range map[string]string{
		"Excel":                  "\uFEFF" + strings.ReplaceAll(text, "\n", ",,\r\n") + ",,,,,,\r\n",
		"Unicode text":           wide,
		"gzip":                   zipped.String(),
		"German":                 "sep=;\n" + german,
		"German thousands":       strings.NewReplacer(";1024;", ";1.024;", ";4096;", ";4.096;").Replace(german),
		"French thousands":       strings.NewReplacer(";1024;", ";1 024;", ";4096;", ";4\u202f096;").Replace(german),
		"Swiss thousands":        strings.ReplaceAll(text, ",2048,", ",2'048,"),
		"thousands":              strings.ReplaceAll(text, ",2048,", `,"2,048",`),
		"floats in some rows":    strings.Replace(text, "\n8,", "\n8.0,", 2),
		"a title and captions":   "Sweep of May,,,,\n\nDesign,,,Results,\n" + text,
		"an empty first column":  ",Sweep\n," + strings.ReplaceAll(text, "\n", "\n,"),
		"units below the header": header + "\n,KB,,ms,mm2\n" + body,
		"totals":                 text + "\nMin,,,3.5,3\nAverage,1024,3,20.5,30\nExported by Sam\n",
		"cut short":              text + "16,10",
		"a column twice":         sweep("pes,buffer,banks,latency,pes,area", 40, func(d trial) string { return fmt.Sprint(d, ",", d.latency, ",", d.pes, ",", d.area) }),
		"units in the cells":     sweep("pes,buffer,banks,latency,area", 40, func(d trial) string { return fmt.Sprint(d, ",", d.latency, " ms,", d.area, "mm2") }),
	} {
		got, err := read(t, Options{}, saved)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !reflect.DeepEqual(got.Data.Points, want.Data.Points) || !slices.Equal(got.Data.Objective, want.Data.Objective) || !reflect.DeepEqual(got.Data.Results, want.Data.Results) {
			t.Errorf("%s: got %s, %v, %v", name, describe(got), got.Data.Objective, got.Data.Results)
		}
	}
}

func TestSeveralLogsAreMatchedByName(t *testing.T) {
	second := sweep("latency;banks;buffer;pes", 10, func(d trial) string { return fmt.Sprintf("1,5;%d;%d;64", d.banks, d.buffer) })
	log := mustRead(t, Options{}, usual(40), second)
	if d := log.Data; d.Len() != 50 || d.Objective[49] != 1.5 || d.Space.Spell(d.Points[49])[0] != "64" || len(d.Space.Params) != 3 {
		t.Errorf("got %s, %v", describe(log), d.Objective)
	}
}

func TestTheDecimalFlagSettlesADoubt(t *testing.T) {
	text := sweep("pes;banks;latency", 20, func(d trial) string { return fmt.Sprintf("%d;%d;1,%03d", d.pes, d.banks, 250+d.i) })
	for mark, want := range map[byte]float64{',': 1.25, '.': 1250} {
		if got := mustRead(t, Options{Decimal: mark}, text).Data.Objective[0]; got != want {
			t.Errorf("with %c: got %v, want %v", mark, got, want)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	log := usual(40)
	with := func(header string, row func(trial) string) []string { return []string{sweep(header, 20, row)} }
	limited := func(limits ...string) Options { return Options{Limits: limits} }
	for want, c := range map[string]struct {
		Options
		texts []string
	}{
		`no column "latncy" for --minimize; the nearest is "latency"`: {Options{Objective: "latncy"}, nil},
		`no column "bufer" for --params; the nearest is "buffer"`:     {Options{Params: []string{"pes", "bufer"}}, nil},
		`--params names "latency", which is already the objective`:    {Options{Params: []string{"pes", "latency"}}, nil},
		`no column "aera" for --limit; the nearest is "area"`:         {limited("aera<=3"), nil},
		`--limit "area" is not one comparison`:                        {limited("area"), nil},
		`--limit "1<=pes<=4" is not one comparison`:                   {limited("1<=pes<=4"), nil},
		`"big" is not a number like those of area`:                    {limited("area<=big"), nil},
		`nothing meets the limit area<=1: in the feasible rows`:       {limited("area<=1"), nil},
		`nothing meets the limit pes>=8 and pes<8`:                    {limited("pes>=8", "pes<8"), nil},
		`which values of "banks" mean that a design worked`:           {Options{Feasible: "banks"}, nil},
		`"..." is not a number`:                                       {Options{Values: []string{"pes=1,2,...,64"}}, nil},
		`too few rows to learn from: there are none`:                  {Options{}, []string{usual(0)}},
		`too few rows to learn from: 1 row`:                           {Options{}, []string{usual(1)}},
		`too few rows to learn from: 5 different designs`:             {Options{}, []string{usual(5), usual(5)}},
		`no row is feasible (latency is timeout in 20)`:               {Options{}, with("pes,buffer,banks,latency", func(d trial) string { return fmt.Sprint(d, ",timeout") })},
		`the objective is constant: "latency" is 7`:                   {Options{}, with("pes,buffer,banks,latency", func(d trial) string { return fmt.Sprint(d, ",7") })},
		`row 2, column "latency": "fast" is not a number, nor is any`: {Options{}, with("pes,buffer,banks,latency", func(d trial) string { return fmt.Sprint(d, ",fast") })},
		`row 2, column "latency": "1,250" is ambiguous`:               {Options{}, with("pes,buffer,banks,latency", func(d trial) string { return fmt.Sprintf(`%v,"1,%d"`, d, 250+d.i) })},
		`row 2: it has 5 cells, and the header 4`:                     {Options{}, with("pes,buffer,banks,latency", func(d trial) string { return fmt.Sprint(d, ",1,", d.i) })},
		`two columns are named "latency"`:                             {Options{}, []string{strings.Replace(log, "area", "latency", 1)}},
		`row 42, column "latency": "1O.5" is not a number`:            {Options{}, []string{log + "1,256,1,1O.5,3\n"}},
		`row 42, column "banks": the row ends before this parameter`:  {Options{}, []string{log + "1,256\n1,256,1,5,3\n"}},
		`log2.csv: there is no column "banks"`:                        {Options{}, []string{log, "pes,buffer,latency\n1,256,3\n"}},
		`c.csv: there is no column "banks", which is a parameter`:     {Options{Candidates: "c.csv"}, []string{log, "c.csv", "pes,buffer,bank\n1,256,1\n"}},
		`c.csv: row 3, column "pes": "" is not a number`:              {Options{Candidates: "c.csv"}, []string{log, "c.csv", "pes,buffer,banks\n1,256,1\n,256,2\n"}},
		`c.csv: there are no candidates`:                              {Options{Candidates: "c.csv"}, []string{log, "c.csv", "pes,buffer,banks\n"}},
		`is JSON, but no Kernel Tuner cache`:                          {Options{}, []string{`{"a": 1}`}},
	} {
		if c.texts == nil {
			c.texts = []string{log}
		}
		if _, err := read(t, c.Options, c.texts...); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWriteKeepsFormulasTextAndNumbersNumbers(t *testing.T) {
	var b strings.Builder
	if err := (Dialect{Separator: ','}).Write(&b, [][]string{{"=SUM(A1)", "@x", "-O3", "-1+2", "+cmd|x", "-inf"}, {"-1.5", "-2e-3", "-0,5", "", "4 KB", "a,b"}}); err != nil {
		t.Fatal(err)
	}
	if want := `'=SUM(A1)`; !strings.HasPrefix(b.String(), `"`+want+`",'@x,'-O3,'-1+2,"'+cmd|x",'-inf`+"\n") || !strings.HasSuffix(b.String(), "\n"+`-1.5,-2e-3,"-0,5",,4 KB,"a,b"`+"\n") {
		t.Errorf("got %s", &b)
	}
}

func TestTheDialectIsTheLogs(t *testing.T) {
	german := strings.NewReplacer(",", ";", ".", ",").Replace(usual(40))
	pairs := sweep("tile,pes,buffer,banks,latency", 40, func(d trial) string { return fmt.Sprintf(`"4,%d",%v,%.0f`, d.i%2, d, d.latency) })
	for text, want := range map[string]Dialect{
		usual(40):            {',', false, false},
		"\uFEFF" + usual(40): {',', false, true},
		pairs:                {',', false, false},
		german:               {';', true, false},
		strings.Replace(german, "area", "Fläche", 1):    {';', true, false},
		strings.Replace(german, "area", "Fl\xe4che", 1): {';', true, true},
	} {
		if got := mustRead(t, Options{}, text).Dialect; got != want {
			t.Errorf("%.50q: got %+v, want %+v", text, got, want)
		}
	}
	for name, want := range map[string]string{"Größe": "\uFEFFGröße;-0,5\n", "size": "size;-0,5\n"} {
		var b strings.Builder
		if err := (Dialect{';', true, true}).Write(&b, [][]string{{name, "-0,5"}}); err != nil || b.String() != want {
			t.Errorf("got %q, %v", &b, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(usual(9), "area<=30", "banks=2")
	f.Add(strings.ReplaceAll(usual(9), "\n8,", "\n,"), "pes>2", "banks")
	f.Add(cacheText, "x!=1", "device_name=B")
	f.Fuzz(func(t *testing.T, text, limit, context string) {
		for _, o := range []Options{{}, {Limits: []string{limit}}, {Contexts: []string{context}}} {
			log, err := read(t, o, text)
			if err != nil {
				if !errors.Is(err, fault.ErrInput) {
					t.Fatal(err)
				}
				continue
			}
			for _, p := range log.Data.Space.Params {
				if at := p.Positions(); slices.ContainsFunc(at, func(v float64) bool { return !(v >= 0 && v <= 1) }) || !slices.IsSorted(at) {
					t.Fatalf("%v lies at %v", p, at)
				}
			}
		}
	})
}

func paramNames(log *Log) (all []string) {
	for _, p := range log.Data.Space.Params {
		all = append(all, p.Name)
	}
	return all
}

func resultNames(log *Log) (all []string) {
	for _, r := range log.Data.Results {
		all = append(all, r.Name)
	}
	return all
}

func tally(log *Log) string {
	d := log.Data
	worked, known := len(d.Where(func(row int) bool { return d.Feasible[row] })), len(d.Where(func(row int) bool { return d.Known[row] }))
	return fmt.Sprintf("%d worked, %d failed, %d unfinished", worked, known-worked, d.Len()-known)
}

// describe writes each parameter as name[a<b<c], with | between unordered levels and ~ for a log scale.
func describe(log *Log) string {
	var all []string
	for _, p := range log.Data.Space.Params {
		between, values := "|", p.Values
		if p.Ordered() {
			between = "<"
		}
		if p.Real {
			between, values = "..", []string{values[0], values[len(values)-1]}
		}
		text := p.Name + "[" + strings.Join(values, between) + "]"
		if p.Log {
			text += "~"
		}
		if p.When != nil {
			text += " if " + log.Data.Space.Params[p.When.Param].Name
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}
