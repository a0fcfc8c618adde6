import io
import itertools
import pickle
import subprocess
import tarfile
from pathlib import Path

import gym
import numpy as np
import pytest

from compiler_gym.datasets import Benchmark, BenchmarkUri, FilesDataset, TarDataset, tar_dataset
from compiler_gym.envs.llvm import ClangInvocation
from compiler_gym.errors import BenchmarkInitError, DatasetInitError


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("main.c").write_text("int main(void) { return answer() - ANSWER; }")
    Path("my lib.c").write_text("int answer(void) { int x = 42; return x; }")
    Path("extra.ll").write_text("define i32 @extra() {\n ret i32 1\n}\n")


def test_uris():
    uri = BenchmarkUri.from_string("cbench-v1/qsort?dataset=2#x")
    assert (uri.scheme, uri.dataset, uri.path) == ("benchmark", "cbench-v1", "/qsort")
    assert uri == "benchmark://cbench-v1/qsort?dataset=2#x" and uri.params == {"dataset": ["2"]}
    assert "file:///a/b.bc" in {BenchmarkUri.from_string("file:///a/b.bc")}


def test_the_corpus(env):
    builtin, stress = env.datasets["builtin-v0"], env.datasets["generator://llvm-stress-v0"]
    assert len(builtin) == len(list(builtin)) > 20 and len(stress) == 0
    assert [b.uri.path for b in itertools.islice(stress, 2)] == ["/0", "/1"]
    draws = [stress.random_benchmark(np.random.default_rng(seed)) for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    env.reset(pickle.loads(pickle.dumps(builtin.random_benchmark())))
    npb = env.datasets["npb-v0"]
    assert (len(npb), npb.installed) == (122, False)


def test_cbench_is_the_default_once_it_is_installed(publish):
    publish("cbench-v1", qsort="sorts")
    with gym.make("llvm-v0") as env:
        env.reset()
        assert env.benchmark == "benchmark://cbench-v1/qsort"
        env.datasets["cbench-v1"].uninstall()
        assert not env.datasets["cbench-v1"].installed


def test_files_are_linked_and_run_by_the_benchmarks_commands(env, sources):
    library = ClangInvocation.from_c_file("my lib.c")
    benchmark = env.make_benchmark(["main.c", library, Path("extra.ll")], copt=["-DANSWER=42"])
    env.reset(benchmark)
    assert "@extra" in env.ir and env.observation["Runtime"] is None
    assert env.step(env.action_space["-mem2reg"])[1] > 0
    assert env.validate(env.state).okay(), "a state may name a program that is in no dataset"

    config = benchmark.proto.dynamic_config
    config.build_cmd.argument.extend(["$CC", "$IN"])
    config.build_cmd.outfile.append("a.out")
    config.run_cmd.argument.append("./a.out")
    env.runtime_observation_count = 2
    env.reset(benchmark)
    assert env.observation["Runtime"].shape == (2,)
    config.run_cmd.argument[:] = ["exit 3"]
    _, _, done, info = env.step(0, ["Runtime"])
    assert done and "status 3" in info["error_details"]


def test_a_command_line_is_finished_from_the_optimized_module(env, sources):
    benchmark = env.make_benchmark_from_command_line("gcc -DANSWER=35 main.c 'my lib.c' -lm -o run")
    env.reset(benchmark)
    assert env.step(env.action_space["-sroa"])[1] > 0
    benchmark.compile(env)
    assert subprocess.run(["./run"]).returncode == 7


def test_bad_programs(env, sources):
    with pytest.raises(BenchmarkInitError, match="ANSWER"):
        env.make_benchmark("main.c")
    with pytest.raises(FileNotFoundError, match="absent.c"):
        env.make_benchmark("absent.c")
    with pytest.raises(ValueError, match="compiles no source"):
        env.make_benchmark_from_command_line("gcc a.o")
    with pytest.raises(ValueError, match="benchmark://mine-v0/a"):
        env.reset(Benchmark.from_file_contents("benchmark://mine-v0/a", b"BC\xc0\xde"))
    assert not env.in_episode


def test_a_users_dataset(env, tmp_path):
    env.reset()
    (tmp_path / "sub").mkdir()
    env.write_bitcode(tmp_path / "sub" / "a.bc")
    (tmp_path / "notes.txt").touch()
    name = "benchmark://mine-v2"
    env.datasets[name] = FilesDataset(tmp_path, ".bc", name=name, description="", license="")
    assert list(env.datasets["mine-v2"].benchmark_uris()) == [f"{name}/sub/a"]
    count = env.observation["IrInstructionCount"]
    for uri in "mine-v2/sub/a", (tmp_path / "sub" / "a.bc").as_uri():
        assert env.reset(uri, observation_space="IrInstructionCount") == count


@pytest.mark.parametrize("member", ["top/a.bc", "../../escaped.bc"])
def test_an_archive_stays_in_its_folder(tmp_path, monkeypatch, member):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
        tar.addfile(tarfile.TarInfo(member))
    monkeypatch.setattr(tar_dataset, "download", lambda *_: archive.getvalue())
    about = {"name": "benchmark://tar-v0", "description": "", "license": ""}
    dataset = TarDataset([], strip_prefix="top", site_data_base=tmp_path, **about)
    if member.startswith("top"):
        assert list(dataset) == ["benchmark://tar-v0/a.bc"]
    else:
        with pytest.raises(DatasetInitError, match="leads out"):
            dataset.install()
        assert not dataset.installed and not list(tmp_path.rglob("*.bc"))
