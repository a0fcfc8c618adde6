"""Installs the package as users do, in new environments. `make test-install` builds the wheel."""

import json
import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

ROOT = Path(__file__).resolve().parents[3]
COMMANDS = ["burnish", "burnish-c++", "burnish-cc"]

pytestmark = pytest.mark.timeout(900)

USE = """
import json, sys
import burnish, gymnasium

result = burnish.optimize("model.onnx", budget=10)
env = gymnasium.make("burnish/llvm-autophase-ic-v0")
env.reset(seed=0)
passes = ["-sroa", "-instcombine", "-simplifycfg", "-gvn"]
rewards = [env.step(env.unwrapped.action_names.index(name))[1] for name in passes]
print(result, file=sys.stderr)
print(json.dumps([burnish.__file__, burnish.__version__, result.evidence, sum(rewards)]))
"""


@pytest.fixture
def wheel():
    (built,) = (ROOT / "build" / "dist").glob("burnish-*.whl")
    return built


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, where no environment is activated."""
    unset = "BURNISH_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"
    variables = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
    variables["BURNISH_HOME"] = str(tmp_path / "home")

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    return output


def two_products():
    """Returns a model whose gain is beyond the noise of a busy machine."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        products (float[256, 64] x) => (float[256, 64] y) { h = MatMul(x, a)  y = MatMul(h, b) }""")
    for name, shape in ("a", (64, 1024)), ("b", (1024, 64)):
        weights = np.random.default_rng(0).random(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return model


def install(run, folder, *arguments):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile", *arguments)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_one_install_optimizes_a_model_and_plays_llvm(source, wheel, run, tmp_path):
    url = f"git+{ROOT.as_uri()}#subdirectory=python"
    scripts = install(run, tmp_path / "my env", wheel if source == "wheel" else url)
    onnx.save(two_products(), tmp_path / "model.onnx")
    file, version, evidence, reward = json.loads(run(scripts / "python", "-c", USE))
    assert file.startswith(str(tmp_path))
    assert evidence["machine"]["library"].startswith(str(tmp_path))
    assert evidence["outcome"] == "faster" and reward > 0
    assert evidence["version"] == f"v{version}"
    assert evidence["version"] in run(scripts / "python", "-m", "burnish", "version")
    run(sys.executable, "-m", "venv", "--without-pip", "bare")
    for active in "", tmp_path / "bare":
        said = run("env", f"VIRTUAL_ENV={active}", scripts / "burnish", "doctor", "onnx")
        assert evidence["machine"]["library"] in said

    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n")
    (tmp_path / "cc").symlink_to(scripts / "burnish-cc")
    run(tmp_path / "cc", "a.c", "-o", "a")
    run(scripts / "burnish-c++", "-x", "c++", "-c", "a.c")
    run(tmp_path / "a")


@pytest.mark.parametrize("source", ["root of git", "folder", "target"])
def test_the_other_ways_to_install_give_the_commands(source, wheel, run, tmp_path):
    arguments = {
        "root of git": [f"git+{ROOT.as_uri()}"],
        "folder": [ROOT / "python"],
        "target": ["--target", tmp_path / "env", wheel],
    }
    scripts = install(run, tmp_path / "env", "--no-deps", "--upgrade", *arguments[source])
    version = run(scripts / "burnish", "version")
    (site,) = (record.parent for record in scripts.parent.rglob("burnish-*.dist-info"))
    assert run("env", f"PYTHONPATH={site}", sys.executable, "-m", "burnish", "version") == version
    assert version.startswith("burnish v")
    assert all(os.access(scripts / name, os.X_OK) for name in COMMANDS)


def test_the_wheel_holds_one_binary_and_no_entry_point(wheel):
    assert "-any.whl" not in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        files = {Path(file.filename).name: file for file in archive.infolist()}
    assert [name for name, file in files.items() if file.file_size > 1e6] == ["burnish"]
    assert all(files[name].external_attr >> 16 & 0o111 for name in COMMANDS)
    assert {"py.typed", "LICENSE"} <= files.keys() and "entry_points.txt" not in files


def test_without_go_it_is_fetched_and_checked(tmp_path, monkeypatch):
    toolchain = runpy.run_path(ROOT / "python" / "packaging" / "toolchain.py")
    host = tuple(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("GOROOT", raising=False)
    go = toolchain["find"](ROOT, host, tmp_path)
    (tmp_path / "a.go").write_text("package p\n")
    subprocess.run([go, "tool", "compile", "a.go"], cwd=tmp_path, check=True)

    name = f"v0.0.1-go{toolchain['VERSION']}.{'-'.join(host)}.zip"
    (folder := tmp_path / "proxy" / "golang.org" / "toolchain" / "@v").mkdir(parents=True)
    with zipfile.ZipFile(folder / name, "w") as archive:
        archive.writestr("bin/go", "another program")
    for proxy, cause in (tmp_path.as_uri() + "/proxy", "checksum"), ("off", "names no proxy"):
        monkeypatch.setenv("GOPROXY", proxy)
        with pytest.raises(SystemExit, match=f"needs Go .*{cause}.*https://go.dev/dl/"):
            toolchain["find"](ROOT, host, tmp_path)


@pytest.mark.parametrize("source", ["wheels", "git"])
def test_one_requirement_gives_compiler_gym(source, wheel, run, tmp_path):
    arguments = {
        "wheels": ["--find-links", wheel.parent, f"{wheel}[compiler-gym]"],
        "git": [f"burnish[compiler-gym] @ git+file://localhost{ROOT}#subdirectory=python"],
    }
    scripts = install(run, tmp_path / "env", *arguments[source])
    script = """
import gym, compiler_gym
env = gym.make("llvm-ic-v0")
env.reset()
print(env.step(env.action_space["-sroa"])[1])
"""
    assert float(run(scripts / "python", "-c", script)) > 0
