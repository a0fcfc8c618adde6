import sys

import gym
import pytest

from compiler_gym import CompilerEnvStateReader, random_search
from compiler_gym.leaderboard.llvm_instcount import eval_llvm_instcount_policy
from compiler_gym.random_search import replay_actions_from_logs


def test_a_search_is_replayed_from_its_logs(env, tmp_path):
    def make():
        made = gym.make("llvm-ic-v0", benchmark="builtin-v0/crc")
        made.seed(0)
        return made

    with random_search(make, tmp_path, total_runtime=1, nproc=1) as best:
        replay_actions_from_logs(env, tmp_path)
        assert env.state == best.state and env.ir == best.ir
    last = (tmp_path / "random_search_progress.csv").read_text().splitlines()[-1].split(",")[-1]
    assert env.episode_reward == (pytest.approx(float(last)) if env.actions else 0)


def test_an_evaluation_resumes(tmp_path, monkeypatch):
    results = tmp_path / "results.csv"
    for repeats in 1, 2:
        flags = f"--test_dataset=builtin-v0 --max_benchmarks=1 --resume --n={repeats}".split()
        validate = "--validate" if repeats == 1 else "--novalidate"
        monkeypatch.setattr(
            sys, "argv", ["x", *flags, validate, f"--leaderboard_results={results}"]
        )
        with pytest.raises(SystemExit, match="0"):
            eval_llvm_instcount_policy(lambda env: env.step(env.action_space["-sroa"]))
    first, second = CompilerEnvStateReader.read_paths([results])
    assert first == second and first.reward > 0
