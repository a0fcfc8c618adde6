"""Gives the tests a home of their own, and an empty folder in place of the datasets' hosts."""

import os
import shutil
import tempfile
from pathlib import Path

import gym
import pytest

import compiler_gym  # noqa: F401

ROOT = Path(__file__).resolve().parents[3]


def pytest_configure(config):
    home = Path(tempfile.mkdtemp(prefix="compiler-gym-test-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    (home / "mirror").mkdir()
    os.environ.pop("BURNISH_SERVER", None)
    os.environ["BURNISH_HOME"] = str(home)
    os.environ["BURNISH_CORPUS_MIRROR"] = str(home / "mirror")
    os.environ.setdefault("BURNISH_BINARY", str(ROOT / "bin" / "burnish"))


@pytest.fixture
def env():
    with gym.make("llvm-autophase-ic-v0", benchmark="builtin-v0/crc") as made:
        yield made


@pytest.fixture
def publish(env):
    """Puts built-in programs where a download would put those of a published dataset."""
    folders = []

    def stand_in(dataset, **programs):
        folder = Path(os.environ["BURNISH_HOME"], "cache", "corpus", "datasets", dataset)
        (folder / "programs").mkdir(parents=True)
        folders.append(folder)
        (folder / "manifest").write_text("\n".join(programs))
        for name, builtin in programs.items():
            bitcode = env.datasets.benchmark(f"builtin-v0/{builtin}").proto.program.contents
            (folder / "programs" / f"{name}.bc").write_bytes(bitcode)

    yield stand_in
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
