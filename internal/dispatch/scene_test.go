package dispatch

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
)

func TestAWorkerOpensNothingOfItsOwnForATask(t *testing.T) {
	private := t.TempDir()
	_, err := collection(setup("CartPole-v1", nil), experiment.Random, 2, private+"/log").Run(t.Context())
	must(t, err)
	h := host{entries: burnish.Envs(), gym: "gym:Allowed-v0"}
	job := func(s scene, input any) cluster.Job {
		j := cluster.Job{Dir: t.TempDir()}
		j.Files = map[string]string{sceneFile: j.Dir + "/" + sceneFile, "1.c": j.Dir + "/1.c", "1.dataset": j.Dir + "/1.dataset"}
		data, _ := json.Marshal(s)
		j.Input, _ = json.Marshal(input)
		must(t, os.WriteFile(j.Files[sceneFile], data, 0o600))
		must(t, writeCompressed(j.Files["1.dataset"], func(w io.Writer) error {
			archive := tar.NewWriter(w)
			return errors.Join(archive.WriteHeader(&tar.Header{Name: "../metadata.json"}), archive.Close())
		}))
		return j
	}
	refused := func(err error, want string) {
		t.Helper()
		if expect(t, err, want); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%v would be tried again", err)
		}
	}
	own := func(task string) map[string]ownTask { return map[string]ownTask{"": {Task: task}} }
	for _, c := range []struct {
		scene
		want string
	}{
		{scene{Env: "other-v0"}, "has no environment"},
		{scene{Env: "gym:module:Other-v0"}, "--allow-gym"},
		{scene{Env: "gym:Allowed-v0", Options: env.Options{"xml_file": private}}, "option xml_file"},
		{scene{Env: "world:" + private}, "did not bring it"},
		{scene{Env: "world:w", Files: map[string]string{"w": private}}, "did not bring it"},
		{scene{Env: "llvm-v0", Effective: env.Options{"clang": private}}, "option clang"},
		{scene{Env: "llvm-v0", Effective: env.Options{"worker": private}}, "option worker"},
		{scene{Env: "llvm-v0", Effective: env.Options{"flags": "-fplugin=x.so"}}, "compiler flag"},
		{scene{Env: "llvm-v0", Effective: env.Options{"task": private}}, "name the file"},
		{scene{Env: "llvm-v0", Tasks: []string{private + "/a.c"}}, "name the file"},
		{scene{Env: "llvm-v0", Own: own(private + "/a.bc")}, "did not bring it"},
		{scene{Env: "llvm-v0", Own: own(here + "1.c")}, "only as bitcode"},
		{scene{Env: "onnx-v0", Effective: env.Options{"rules": private}}, "option rules"},
		{scene{Env: "onnx-v0", Effective: env.Options{"inputs": here + "../x.npz"}}, "name the file"},
		{scene{Env: "onnx-v0", Own: own("zoo:bert --inputs " + private)}, "name the file"},
	} {
		_, err := h.collect(t.Context(), job(c.scene, stretch{Policy: experiment.Random, Episodes: 1}))
		refused(err, c.want)
	}
	_, err = h.collect(t.Context(), job(scene{Env: "CartPole-v1"}, stretch{Policy: private, Episodes: 1}))
	refused(err, "did not bring it")
	for want, l := range map[string]lesson{
		"did not bring it":     {Algorithm: "bc", Data: []string{private + "/log"}},
		"and did not bring":    {Algorithm: "dream", From: private},
		"no file of a dataset": {Algorithm: "bc", Data: []string{"sent"}},
		"has no setting":       {Algorithm: "bc", Data: []string{"sent"}, Settings: settings{"output": private}},
	} {
		l.Steps = 1
		_, err := h.train(t.Context(), job(scene{Files: map[string]string{"sent": "1.dataset"}}, l))
		refused(err, want)
	}
}
