"""Runs the files for Windows under Wine, and those for ARM64 Linux under QEMU.

`make test-emulated` runs this, on x86-64 Debian 12; docs/install.md names the packages.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest
from release import ROOT, built, speeds_up_a_model, unpack

pytestmark = pytest.mark.timeout(1800)

# burnish starts itself again as a worker, so the kernel must know of QEMU. Since Linux 6.7 a user
# namespace can have a table of its own, which ends with the command.
WITH_QEMU = r"""
mount -t binfmt_misc none "$0"
printf %s ':arm64:M:16:\x02\x00\xb7\x00::/usr/bin/qemu-aarch64:' >"$0/register"
QEMU_CPU=cortex-a72 QEMU_LD_PREFIX=$PWD/root exec "$@"
"""
# ONNX Runtime crashes on this machine's /proc/cpuinfo. QEMU looks for a file in its prefix first.
CORTEX_A72 = """processor\t: {}
Features\t: fp asimd cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""

USE = """
import json
import burnish

result = burnish.optimize("model.onnx", evals=4)
policy = burnish.train("ppo", "CartPole-v1", steps=500).policy
env = burnish.make("CartPole-v1")
observation, _ = env.reset(seed=0)
reward = env.step(policy.predict(observation))[1]
theirs = burnish.evaluate("random", "gym:Acrobot-v1", episodes=1).mean_return
try:
    burnish.make("llvm-v0").reset()
except burnish.InputError as error:
    refusal = str(error)
print(json.dumps([burnish.__version__, result.evidence, float(reward), theirs, refusal]))
"""


def does_all_but_llvm(run, burnish, folder, platform):
    def said(*words):
        return json.loads(run(*burnish, *words, "--json"))

    assert [said("version")[key] for key in ("os", "arch")] == platform
    said("setup")
    speeds_up_a_model(run, burnish, folder, save_as_external_data=True, location="model.data")
    said("optimize", "model.onnx", "--evals", "4", "--report", "report.html")  # over its result
    said("dataset", "export", "-o", "searches")

    env = "--env", "CartPole-v1"
    said("train", "ppo", *env, "--steps", "500", "-o", "ppo.safetensors")
    for _ in range(2):
        said("collect", "CartPole-v1", "--episodes", "5", "-o", "data", "--overwrite")
    said("train", "bc", "--data", "data", "--steps", "20", "-o", "bc.safetensors")
    said("policy", "export", "ppo.safetensors", "-o", "ppo.onnx")
    ours, actor = (
        said("eval", policy, *env, "--episodes", "2", "--greedy")["mean_return"]
        for policy in ("ppo.safetensors", "ppo.onnx")
    )
    assert ours == actor > 0

    shutil.copy(ROOT / "internal" / "cli" / "testdata" / "design" / "log.csv", folder)
    said("design", "log.csv", "--minimize", "latency", "-n", "2", "-o", "next.csv")
    assert len((folder / "next.csv").read_text().splitlines()) == 3
    assert not list(folder.glob(".*"))


def test_arm64_linux(run, tmp_path):
    binary = unpack(built("burnish_*_linux_arm64.tar.gz"), tmp_path) / "burnish"
    (table := tmp_path / "binfmt").mkdir()
    (proc := tmp_path / "root" / "proc").mkdir(parents=True)
    (proc / "cpuinfo").write_text("".join(map(CORTEX_A72.format, range(os.cpu_count()))))
    (tmp_path / "root" / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    burnish = ["unshare", "-rm", "sh", "-ec", WITH_QEMU, table, binary]
    does_all_but_llvm(run, burnish, tmp_path, ["linux", "arm64"])


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    """Returns the words that start a program in a new Windows 10."""
    prefix = tmp_path_factory.mktemp("wine")
    # No offers to download, and for NumPy the C library that comes with Python.
    libraries = "WINEDLLOVERRIDES=mscoree=;mshtml=;ucrtbase=native,builtin"
    words = ["env", f"WINEPREFIX={prefix}", "WINEDEBUG=-all", libraries]
    subprocess.run([*words, "wine", "winecfg", "-v", "win10"], check=True)
    # Go needs this library of Windows 10, which Wine 8 lacks. An older function does the same.
    library = prefix / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        empty, forward = prefix / "empty.obj", "/export:ProcessPrng=advapi32.SystemFunction036"
        compiler = "clang-19", "--target=x86_64-windows", "-x", "c", "-c", os.devnull
        subprocess.run([*compiler, "-o", empty], check=True)
        linker = "lld-link-19", "/dll", "/noentry", forward
        subprocess.run([*linker, empty, f"/out:{library}"], check=True)
    yield [*words, "wine"]
    subprocess.run([*words, "wineserver", "--kill"], check=False)


def test_windows(wine, run, tmp_path):
    burnish = [*wine, unpack(built("burnish_*_windows_amd64.zip"), tmp_path) / "burnish.exe"]
    does_all_but_llvm(run, burnish, tmp_path, ["windows", "amd64"])
    shutil.copy(ROOT / "testdata" / "ledger.c", tmp_path)
    for line in (
        "optimize ledger.c",
        "cc -c ledger.c",
        "setup llvm",
        "doctor llvm",
        "eval random --env llvm-ic-v0 --episodes 1",
    ):
        done = subprocess.run([*burnish, *line.split()], cwd=tmp_path, capture_output=True)
        assert done.returncode == 2 and b"for Windows has no LLVM" in done.stderr, line


def test_the_wheel_for_windows(wine, tool, run, tmp_path):
    """Python is conda-forge's 3.11, since later ones call what Wine 8 lacks."""
    python, wheels = tmp_path / "python", tmp_path / "wheels"
    conda = "--yes", "--quiet", "--platform=win-64", "--override-channels", "--channel=conda-forge"
    tool("micromamba", "create", *conda, "--prefix", python, "python=3.11")
    wheel = built("burnish-*-win_amd64.whl")
    foreign = "--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"
    tool(sys.executable, "-m", "pip", "download", "--quiet", *foreign, "--dest", wheels, wheel)
    (pip,) = (python / "Lib" / "ensurepip" / "_bundled").glob("pip-*.whl")
    there = [*wine, python / "python.exe"]
    offline = "--no-index", "--no-compile", "--find-links", "wheels"
    run(*there, f"Z:{pip}/pip", "install", *offline, f"Z:{wheel}")

    speeds_up_a_model(run, [*there, "-m", "burnish"], tmp_path)
    version, evidence, reward, theirs, refusal = json.loads(run(*there, "-c", USE))
    assert evidence["version"] == f"v{version}" and evidence["outcome"] == "faster"
    assert "site-packages" in evidence["machine"]["library"]
    assert reward == 1 and theirs < 0 and "has no LLVM" in refusal
