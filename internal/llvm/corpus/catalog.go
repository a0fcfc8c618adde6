package corpus

import (
	"cmp"
	"regexp"
	"strings"
)

// publications returns the datasets of CompilerGym 0.2.5 for Linux, but for
// those that it deprecates. Addresses, digests, licences and sizes are as its
// source and manual give them.
func publications() []*publication {
	const (
		site  = "https://dl.fbaipublicfiles.com/compiler_gym/"
		files = site + "llvm_bitcodes-10.0.0-"
		bsd   = "BSD-3-Clause"

		angha   = "d8034ac8562b8c978376008f4b33df01b8887b19"
		chstone = "e62d878ceb91e5a18007ca2e0a9602ee44ff7d59"
	)
	archive := func(name, digest string) remote { return remote{files + name + ".tar.bz2", digest, name} }
	manifest := func(name, digest string) remote { return remote{url: files + name + "-manifest.bz2", sha256: digest} }
	// clang 10 assumed these, and only warned of much that later versions refuse.
	oldC := []string{"-std=gnu11", "-fcommon", "-Wno-everything"}
	return []*publication{{
		short: "anghabench-v1", description: "C functions from GitHub, to compile only", license: "unknown", size: 1041333,
		archive: remote{"https://github.com/brenocfg/AnghaBench/archive/" + angha + ".tar.gz",
			"85d068e4ce44f2581e3355ee7a8f3ccb92568e9f5bd338bc3a918566f3aff42f", "AnghaBench-" + angha},
		manifest: manifest("anghabench-v1-linux", "14df85f650199498cf769715e9f0d7841d09f9fa62a95b8ecc242bdaf227f33a"),
		suffix:   ".c", flags: oldC, group: topFolder,
	}, {
		short: "blas-v0", description: "Linear algebra kernels", license: bsd, size: 300,
		archive:  archive("blas-v0", "e724a8114709f8480adeb9873d48e426e8d9444b00cddce48e342b9f0f2b096d"),
		manifest: manifest("blas-v0", "6946437dcb0da5fad3ed8a7fd83eb4294964198391d5537b1310e22d7ceebff4"),
	}, {
		short: "cbench-v1", description: "Whole C programs, most with inputs to run on", license: bsd, size: 23,
		archive:  remote{files + "cBench-v1-linux.tar.bz2", "601fff3944c866f6617e653b6eb5c1521382c935f56ca1f36a9f5cf1a49f3de5", "cBench-v1"},
		manifest: manifest("cbench-v1", "eeffd7593aeb696a160fd22e6b0c382198a65d0918b8440253ea458cfe927741"),
		data:     remote{site + "cBench-v0-runtime-data.tar.bz2", "a1b5b5d6b115e5809ccaefc2134434494271d184da67e2ee43d7f84d07329055", "runtime_data"},
		group:    families("jpeg", "stringsearch", "tiff"), runs: cbenchRuns,
	}, {
		short: "chstone-v0", description: "C programs for high-level synthesis", license: "various open licences and public domain", size: 12,
		archive: remote{"https://github.com/ChrisCummins/patmos_HLS/archive/" + chstone + ".tar.gz",
			"f7acab9d3c3dc7b971e62c8454bc909d84bddb6d0a96378e41beb94231739acb", "patmos_HLS-" + chstone + "/benchmarks/CHStone"},
		names:  strings.Fields("adpcm aes blowfish dfadd dfdiv dfmul dfsin gsm jpeg mips motion sha"),
		locate: chstoneFile, flags: oldC, group: families("df"),
	}, {
		short: "clgen-v0", description: "Generated OpenCL kernels", license: "GPL-3.0", size: 996,
		archive: remote{"https://github.com/ChrisCummins/paper-synthesizing-benchmarks/raw/e45b6dffe9998f612624f05a6c4878ab4bcc84ec/data/clgen-1000.tar.bz2",
			"0bbd1b737f2537305e4db09b2971a5fa848b7c3a978bff6b570f45d1a488a72c", "clgen-1000/kernels"},
		manifest: manifest("clgen-v0", "d2bbc1da5a24a8cb03b604d1d8e59227b33bdfcd964ebe741ca8339f1c8d65cc"),
		suffix:   ".cl", flags: []string{"--target=nvptx64-nvidia-nvcl", "-Wno-everything"},
	}, {
		short: "github-v0", description: "C and C++ objects from GitHub, to compile only", license: "CC-BY-4.0", size: 49738,
		archive:  archive("github-v0", "880269dd7a5c2508ea222a2e54c318c38c8090eb105c0a87c595e9dd31720764"),
		manifest: manifest("github-v0-linux", "aede9ca78657b4694ada9a4592d93f0bbeb3b3bd0fff3b537209850228480d3b"),
	}, {
		short: "jotaibench-v0", description: "C functions from GitHub, with drivers", license: "GPL-3.0", size: 18761,
		archive: remote{"https://github.com/ChrisCummins/jotai-benchmarks/raw/ca26ccd27afecf38919c1e101c64e3cc17e39631/benchmarks/jotaibench.bz2",
			"b5a51af3d4e2f77a66001635ec64ed321e0ece19873c4a888040859af7556401", "jotaibench/jotaibench-v0"},
		manifest: remote{url: files + "jotaibench-v0.bz2", sha256: "ac4ee456e52073964d472d3e3969058b2f3052f8a4b402719013a3c603eb4b62"},
		suffix:   ".c", flags: oldC,
	}, {
		short: "linux-v0", description: "Objects of the Linux kernel, to compile only", license: "GPL-2.0", size: 13894,
		archive:  archive("linux-v0", "a1ae5c376af30ab042c9e54dc432f89ce75f9ebaee953bc19c08aff070f12566"),
		manifest: manifest("linux-v0-linux", "32ceb8576f683798010816ac605ee496f386ddbbe64be9e0796015d247a73f92"),
	}, {
		short: "mibench-v1", description: "Embedded C benchmarks", license: bsd, size: 40,
		archive:  archive("mibench-v1", "795b80d3198bc96e394823a4cb294d256845beffccce52fea0e3446395212bb5"),
		manifest: manifest("mibench-v0", "8ed985d685b48f444a3312cd84ccc5debda4a839850e442a3cdc93910ba0dc5f"),
	}, {
		short: "npb-v0", description: "NASA's parallel benchmarks", license: "NASA-1.3", size: 122,
		archive:  archive("npb-v0", "793ac2e7a4f4ed83709e8a270371e65b724da09eaa0095c52e7f4209f63bb1f2"),
		manifest: manifest("npb-v0", "89eccb7f1b0b9e1f82b9b900b9f686ff5b189a2a67a4f8969a15901cd315dba2"),
	}, {
		short: "opencv-v0", description: "C++ objects of OpenCV, to compile only", license: "Apache-2.0", size: 442,
		archive:  archive("opencv-v0", "003df853bd58df93572862ca2f934c7b129db2a3573bcae69a2e59431037205c"),
		manifest: manifest("opencv-v0", "8de96f722fab18f3a2a74db74b4038c7947fe8b3da867c9260206fdf5338cd81"),
	}, {
		short: "poj104-v1", description: "Students' solutions to 104 programming problems", license: bsd, size: 49816,
		archive:  remote{files + "poj104-v1.tar.gz", "c0b8ef3ee9c9159c882dc9337cb46da0e612a28e24852a83f8a1cd68c838f390", "ProgramData"},
		manifest: manifest("poj104-v1-linux", "ee6253ee826e171816105e76fa78c0d3cbd319ef66e10da4bcf9cf8a78e12ab9"),
		suffix:   ".txt", repair: repairSolution, group: topFolder,
		// C++14 removed gets, and many solutions use these sizes without defining them.
		flags: []string{"-std=c++11", "-Wno-everything", "-DLEN=128", "-DMAX=1024", "-DMAX_LENGTH=1024"},
	}, {
		short: "tensorflow-v0", description: "C++ objects of TensorFlow, to compile only", license: "Apache-2.0", size: 1985,
		archive:  archive("tensorflow-v0", "f77dd1988c772e8359e1303cc9aba0d73d5eb27e0c98415ac3348076ab94efd1"),
		manifest: manifest("tensorflow-v0", "cffc45cd10250d483cb093dec913c8a7da64026686284cccf404623bd1da6da8"),
	}}
}

func topFolder(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

// families groups the programs that are built on one library, whose names begin alike.
func families(prefixes ...string) func(string) string {
	return func(name string) string {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				return prefix
			}
		}
		return name
	}
}

func chstoneFile(name string) string {
	mains := map[string]string{"blowfish": "bf", "jpeg": "main", "motion": "mpeg2", "sha": "sha_driver"}
	return name + "/" + cmp.Or(mains[name], name) + ".c"
}

// repairSolution supplies what a POJ-104 solution lacks: its includes, and often the type of main.
func repairSolution(text []byte) []byte {
	text = regexp.MustCompile(`(?m)(\bvoid\s+|\bint\s+|^[ \t]*)main\b`).ReplaceAll(text, []byte("int main"))
	return append([]byte("#include <bits/stdc++.h>\nusing namespace std;\n"), text...)
}
