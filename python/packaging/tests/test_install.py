"""Installs burnish as users do, and runs its jobs in an empty home, for `make test-install`."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from release import DIST, ROOT, built, speeds_up_a_model, unpack, write_model

import hook
import identity

COMMANDS = ["burnish", "burnish-c++", "burnish-cc"]
MODULE = "github.com/burnish-rl/burnish"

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
    return built(f"burnish-*-{hook.TAGS[hook.host()]}.whl")


def install(tool, folder, *arguments):
    tool(sys.executable, "-m", "venv", folder)
    tool(folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile", *arguments)
    return folder / "bin"


def committed_version():
    """Returns that of HEAD, which is all that an install from git sees."""
    return identity.version().removesuffix(".dirty")


def shrinks_a_file(run, burnish, folder):
    shutil.copy(ROOT / "testdata" / "ledger.c", folder)
    evidence = json.loads(run(burnish, "optimize", "ledger.c", "--evals", "4", "--json"))
    assert evidence["outcome"] == "smaller"
    assert (folder / "ledger.opt.o").read_bytes().startswith(b"\x7fELF")


def does_both_jobs(run, burnish, folder):
    """There is no Python beside such a binary, so it fetches its own ONNX Runtime."""
    run(burnish, "setup")
    assert speeds_up_a_model(run, [burnish], folder)["machine"]["library"].startswith(str(folder))
    shrinks_a_file(run, burnish, folder)


@pytest.fixture
def go(tool, tmp_path):
    """Runs Go with no network: our module comes from git here, and others from the cache."""
    subprocess.run(["go", "mod", "download"], cwd=ROOT, check=True)
    downloads = Path(tool("go", "env", "GOMODCACHE").strip(), "cache", "download")
    (tmp_path / "gitconfig").write_text(f"""
        [url "{ROOT.as_uri()}"]
            insteadOf = https://{MODULE}
        [protocol]
            allow = never
        [protocol "file"]
            allow = always
    """)
    variables = {
        "GIT_CONFIG_GLOBAL": tmp_path / "gitconfig",
        "GOPRIVATE": MODULE,
        "GOPROXY": downloads.as_uri(),
        "GOSUMDB": "off",
        "GOMODCACHE": tmp_path / "modules",
        "GOBIN": tmp_path / "bin",
        # The second lets the build cache serve, although the modules lie elsewhere.
        "GOFLAGS": "-modcacherw -trimpath",
    }
    yield lambda *words: tool("env", *(f"{k}={v}" for k, v in variables.items()), "go", *words)
    shutil.rmtree(tmp_path / "modules", ignore_errors=True)


def test_go_install_from_git(go, run, tmp_path):
    head = identity.commit()
    go("install", f"{MODULE}/cmd/burnish@{head}")
    burnish = tmp_path / "bin" / "burnish"
    assert run(burnish, "--version") == f"burnish v{committed_version()}\n"
    does_both_jobs(run, burnish, tmp_path)

    # Go has refused by now a name that a module may not hold, and any replace directive.
    module = json.loads(go("mod", "download", "-json", f"{MODULE}@{head}"))
    with zipfile.ZipFile(module["Zip"]) as archive:
        assert sum(file.file_size for file in archive.infolist()) < 20e6
        assert sum(name.endswith("/go.mod") for name in archive.namelist()) == 1


def test_go_install_from_the_sdist(go, run, tmp_path):
    go("install", "-C", unpack(built("burnish-*.tar.gz"), tmp_path) / "go", "./cmd/burnish")
    does_both_jobs(run, tmp_path / "bin" / "burnish", tmp_path)


def test_the_archive_needs_no_install(run, tmp_path):
    folder = unpack(built("burnish_*_{}_{}.tar.gz".format(*hook.host())), tmp_path)
    said = json.loads(run(folder / "burnish", "version", "--json"))
    assert folder.name.startswith(f"burnish_{said['version'].removeprefix('v')}_")
    assert said["commit"] == identity.commit()
    does_both_jobs(run, folder / "burnish", tmp_path)
    run(folder / "burnish-cc", "-c", "ledger.c")
    assert (tmp_path / "ledger.o").exists()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_install_does_both_jobs_and_plays_llvm(source, wheel, tool, run, tmp_path):
    url = f"git+{ROOT.as_uri()}#subdirectory=python"
    scripts = install(tool, tmp_path / "my env", wheel if source == "wheel" else url)
    write_model(tmp_path)
    file, version, evidence, reward = json.loads(run(scripts / "python", "-c", USE))
    assert file.startswith(str(tmp_path))
    assert evidence["machine"]["library"].startswith(str(tmp_path))
    assert evidence["outcome"] == "faster" and reward > 0
    assert evidence["version"] == f"v{version}"
    assert version.removesuffix(".dirty") == committed_version()
    shrinks_a_file(run, scripts / "burnish", tmp_path)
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


@pytest.mark.parametrize("source", ["root of git", "folder", "sdist", "target"])
def test_the_other_ways_to_install_give_the_commands(source, wheel, tool, run, tmp_path):
    arguments = {
        "root of git": [f"git+{ROOT.as_uri()}"],
        "folder": [ROOT / "python"],
        "sdist": [built("burnish-*.tar.gz")],
        "target": ["--target", tmp_path / "env", wheel],
    }
    scripts = install(tool, tmp_path / "env", "--no-deps", "--upgrade", *arguments[source])
    version = run(scripts / "burnish", "version")
    (site,) = (record.parent for record in scripts.parent.rglob("burnish-*.dist-info"))
    assert run("env", f"PYTHONPATH={site}", sys.executable, "-m", "burnish", "version") == version
    assert version.startswith("burnish v")
    assert all(os.access(scripts / name, os.X_OK) for name in COMMANDS)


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
def test_one_requirement_gives_compiler_gym(source, wheel, tool, run, tmp_path):
    arguments = {
        "wheels": ["--find-links", DIST, f"{wheel}[compiler-gym]"],
        "git": [f"burnish[compiler-gym] @ git+file://localhost{ROOT}#subdirectory=python"],
    }
    scripts = install(tool, tmp_path / "env", *arguments[source])
    script = """
import gym, compiler_gym
env = gym.make("llvm-ic-v0")
env.reset()
print(env.step(env.action_space["-sroa"])[1])
"""
    assert float(run(scripts / "python", "-c", script)) > 0
