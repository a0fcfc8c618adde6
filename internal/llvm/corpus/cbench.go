package corpus

import (
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	cbenchInputs   = 20
	cbenchRunLimit = 5 * time.Minute
)

// cbenchRuns lists the runs with which CompilerGym validates a cBench program,
// in its order. It has none for adpcm, ghostscript, ispell, lame and rijndael.
func cbenchRuns(name, data string) []Run {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return nil // the target of the published bitcode
	}
	// In args, @ is the data's folder and # the number of the input.
	command, ok := map[string]struct{ args, output string }{
		"bitcount":      {"#", ""},
		"blowfish":      {"d @/office_data/#.benc output.txt 1234567890abcdeffedcba0987654321", "output.txt"},
		"bzip2":         {"-d -k -f -c @/bzip2_data/#.bz2", ""},
		"crc32":         {"@/telecom_data/#.pcm", ""},
		"dijkstra":      {"@/network_dijkstra_data/#.dat", ""},
		"gsm":           {"-fps -c @/telecom_gsm_data/#.au", ""},
		"jpeg-c":        {"-dct int -progressive -outfile output.jpeg @/consumer_jpeg_data/#.ppm", "output.jpeg"},
		"jpeg-d":        {"-dct int -outfile output.ppm @/consumer_jpeg_data/#.jpg", "output.ppm"},
		"patricia":      {"@/network_patricia_data/#.udp", ""},
		"qsort":         {"@/automotive_qsort_data/#.dat", "sorted_output.dat"},
		"sha":           {"@/office_data/#.txt", ""},
		"stringsearch":  {"@/office_data/#.txt @/office_data/#.s.txt output.txt", "output.txt"},
		"stringsearch2": {"@/office_data/#.txt @/office_data/#.s.txt output.txt", "output.txt"},
		"susan":         {"@/automotive_susan_data/#.pgm output_large.corners.pgm -c", "output_large.corners.pgm"},
		"tiff2bw":       {"@/consumer_tiff_data/#.tif output.tif", "output.tif"},
		"tiff2rgba":     {"@/consumer_tiff_data/#.tif output.tif", "output.tif"},
		"tiffdither":    {"@/consumer_tiff_data/#.bw.tif out.tif", "out.tif"},
		"tiffmedian":    {"@/consumer_tiff_data/#.nocomp.tif output.tif", "output.tif"},
	}[name]
	if !ok {
		return nil
	}
	var runs []Run
	for _, input := range cbenchInputNames(name) {
		r := Run{
			// clang 10 did not make position-independent code by default.
			LinkFlags: []string{"-no-pie", "-lm"}, Limit: cbenchRunLimit, outputs: strings.Fields(command.output),
			// Each program reads from this file how often to repeat its work.
			inputs: map[string]string{"_finfo_dataset": "1\n"}, unsteady: name == "sha",
		}
		for arg := range strings.FieldsSeq(strings.ReplaceAll(command.args, "#", input)) {
			r.Args = append(r.Args, strings.Replace(arg, "@", data, 1))
		}
		runs = append(runs, r)
	}
	return runs
}

func cbenchInputNames(program string) []string {
	switch program {
	case "bitcount":
		return []string{"1125000", "512"}
	case "stringsearch2":
		return []string{"1"}
	}
	names := make([]string, cbenchInputs)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

// chooseRun gives a program the run that ?dataset=N selects, or the first.
func chooseRun(p *Program, runs []Run, number string) error {
	if len(runs) == 0 {
		return nil
	}
	n := 0
	if number != "" {
		var err error
		if n, err = strconv.Atoi(number); err != nil || n < 0 || n >= len(runs) {
			return fault.Inputf("%s: there is no input dataset=%s; choose from 0 to %d", p.Name, number, len(runs)-1)
		}
	}
	if p.run = &runs[n]; n > 0 {
		p.Name = withQuery(p.Name, url.Values{"dataset": {strconv.Itoa(n)}})
	}
	return nil
}
