// Package layers holds the order of burnish's packages, and writes it into the linter's
// settings, where depguard enforces it. It is only a test, and imports nothing of burnish.
package layers

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite depguard's rules in .golangci.yml")

const (
	module = "github.com/burnish-rl/burnish"
	root   = "burnish"
)

// order lists the layers. A layer is a folder with all below it, and imports only those after it.
var order = strings.Fields(`
	cli doctest advice adapt batch sweep dispatch
	burnish
	errand server manual leaderboard experiment guard capability agent workload
	cc shrink record shipped report cluster search learn onnx llvm design tasks gym
	store proc nn objective target episode gymspace env
	arrowfile sheet download python atomicfile home version words fault
	peertest alloctest layers`)

var public = []string{root, "target", "episode", "env"}

func rules() string {
	var text strings.Builder
	for i, layer := range order[:len(order)-1] {
		var files, folders, internal []string
		for _, lower := range order[i+1:] {
			switch {
			case lower == root:
				files = append(files, `"${base-path}/*.go"`)
			case slices.Contains(public, lower):
				folders = append(folders, lower)
			default:
				internal = append(internal, lower)
			}
		}
		folders = append(folders, "internal/{"+strings.Join(internal, ",")+"}")
		files = append(files, `"${base-path}/{`+strings.Join(folders, ",")+`}/**"`)
		// A name that ends in $ is matched whole, and any other as a prefix.
		denied := []string{"/internal/" + layer + "$", "/internal/" + layer + "/"}
		if layer == root {
			denied = []string{"$"}
		} else if slices.Contains(public, layer) {
			denied = []string{"/" + layer}
		}
		for j, path := range denied {
			denied[j] = "{pkg: " + module + path + ", desc: imports point down only}"
		}
		fmt.Fprintf(&text, "        %s:\n          files: [%s]\n          deny: [%s]\n", layer, strings.Join(files, ", "), strings.Join(denied, ", "))
	}
	return text.String()
}

func TestEveryPackageHasALayer(t *testing.T) {
	folders, _ := filepath.Glob("../*")
	for _, folder := range folders {
		if !slices.Contains(order, filepath.Base(folder)) {
			t.Errorf("internal/%s has no place in the order", filepath.Base(folder))
		}
	}
	if len(folders)+len(public) != len(order) {
		t.Errorf("there are %d layers, and the order names %d", len(folders)+len(public), len(order))
	}
}

func TestTheLinterHasTheOrder(t *testing.T) {
	const path, mark = "../../.golangci.yml", "        # The rest is written by `go test ./internal/layers -update`. A layer's rule names the files that may not import it.\n"
	text, err := os.ReadFile(path)
	head, written, found := strings.Cut(string(text), mark)
	if err != nil || !found {
		t.Fatalf("%s lacks the line %q: %v", path, mark, err)
	}
	if *update {
		if err := os.WriteFile(path, []byte(head+mark+rules()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if written != rules() {
		t.Error(".golangci.yml is out of date: run `go test ./internal/layers -update`")
	}
}
