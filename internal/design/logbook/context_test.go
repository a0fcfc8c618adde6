package logbook

import (
	"fmt"
	"strings"
	"testing"
)

func TestContexts(t *testing.T) {
	log := sweep("gpu,vendor,warp,cores,size,pes,buffer,banks,latency", 60, func(d trial) string {
		return fmt.Sprint([]string{"A4000,x,32,48", "A6000,x,32,84", "MI250X,y,32,220"}[d.i%3], ",", 1024<<(d.i%2), ",", d, ",", d.latency)
	})
	const specs = "GPU,maker,memory\nA6000,x,48GB\nH100,x,80GB\nA4000,x,16GB\nMI250X,y,128GB\n"
	for _, c := range []struct {
		contexts, features, want string
	}{
		{"", "", "[cores] A4000[48] A6000[84] MI250X[220]"},
		{"gpu", "", "[cores] A4000[48] A6000[84] MI250X[220]"},
		{"gpu=mi250x gpu=A4000 gpu=A4000", "", "[cores] MI250X[220] A4000[48]"},
		{"gpu=A5000", "", "[cores] A5000[]"},
		{"gpu=H100 cores=132", "", "[cores] H100[132]"},
		{"gpu=H100 gpu=A4000", specs, "[memory] H100[80] A4000[16]"},
		{"gpu=A4000 size", "", "[cores size] A4000/1024[48 1024] A4000/2048[48 2048]"},
		{"gpu=A4000 size=4096", "", "[size] A4000/4096[4096]"},
		{"gpu=MI250", "", `no row has gpu=MI250; the nearest is "MI250X"`},
		{"gpu=A4000 cores=50", "", "the rows of A4000 have 48 there"},
		{"gpu=H100 gpu=H200 cores=132", "", "for only one new context"},
		{"gpu=H200", specs, `f.csv: no row describes "H200"; the nearest is "H100"`},
	} {
		o, texts := Options{Contexts: strings.Fields(c.contexts)}, []string{log}
		if c.features != "" {
			o.Features, texts = "f.csv", append(texts, "f.csv", c.features)
		}
		read, err := read(t, o, texts...)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %s", c.contexts, err, c.want)
			}
			continue
		}
		got := fmt.Sprint(read.Data.Features)
		for _, target := range read.Targets {
			got += fmt.Sprint(" ", read.Data.Contexts[target].Name, read.Data.Contexts[target].Features)
		}
		if got != c.want || !strings.HasSuffix(describe(read), usualSpace) || read.Data.Space.Index("vendor") >= 0 || read.Data.Space.Index("warp") >= 0 || read.Data.Len() != 60 {
			t.Errorf("%s: got %s and %s, want %s", c.contexts, got, describe(read), c.want)
		}
	}
}
