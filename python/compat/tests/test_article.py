"""The calls of the introductory article. `make test-gym-versions` runs these on every gym."""

import math
import warnings

import gym
import pytest

import compiler_gym
from compiler_gym.wrappers import ConstrainedCommandline, TimeLimit


def test_walk_through(publish, capsys, tmp_path):
    publish("npb-v0", **{"1": "crc", "2": "queens"})
    assert compiler_gym.__version__ == "0.2.5"
    assert "llvm-autophase-ic-v0" in compiler_gym.COMPILER_GYM_ENVS
    env = gym.make("llvm-autophase-ic-v0")
    env.require_dataset("npb-v0")
    assert "benchmark://npb-v0/2" in env.benchmarks
    assert env.action_space.n == 124
    assert env.observation_space.shape == (56,)
    assert env.reward_range == (-math.inf, math.inf)

    env.seed(1)
    assert env.observation_space.contains(env.reset())
    assert env.benchmark.uri.dataset == "npb-v0"
    env.render()
    assert "define " in capsys.readouterr().out

    episode_reward = 0
    for _ in range(100):
        observation, reward, done, info = env.step(env.action_space.sample())
        if done:
            break
        episode_reward += reward
    assert len(env.actions) == 100
    counts = [env.observation[f"IrInstructionCount{level}"] for level in ("O0", "", "Oz")]
    assert episode_reward == pytest.approx((counts[0] - counts[1]) / (counts[0] - counts[2]))
    assert env.write_bitcode(tmp_path / "program.bc").read_bytes().startswith(b"BC\xc0\xde")
    env.close()


def test_offline_nothing_passes_for_a_published_program():
    with gym.make("llvm-autophase-ic-v0") as env:
        with pytest.warns(UserWarning, match="(?s)npb-v0 was not downloaded.*Going on without"):
            assert env.require_dataset("npb-v0") is False
        assert not [uri for uri in env.benchmarks if "builtin-v0" not in uri]
        with pytest.warns(UserWarning, match="cbench-v1 is not installed"):
            env.reset()
        assert env.benchmark == "benchmark://builtin-v0/dijkstra"
        with pytest.raises(compiler_gym.errors.DownloadFailed, match="BURNISH_CORPUS_MIRROR"):
            env.reset("npb-v0/50")
        assert not env.step(0)[2], "the episode goes on"


@pytest.mark.parametrize("name", compiler_gym.COMPILER_GYM_ENVS)
def test_gym_makes_the_bare_environment(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        with gym.make(name) as env:
            assert type(env) is compiler_gym.envs.LlvmEnv
            assert env.spec.id == name
            assert not env.in_episode


def test_other_environments_keep_their_wrappers():
    class Other(gym.Env):
        action_space = observation_space = gym.spaces.Discrete(2)

    gym.register("Other-v0", entry_point=Other)
    env = gym.make("Other-v0")
    assert env is not env.unwrapped
    assert not gym.__version__.startswith("0.25") or "StepAPICompatibility" in str(env)


def test_wrappers_and_forks(env):
    wrapped = TimeLimit(ConstrainedCommandline(env, ["-gvn", "-sroa"]), 2)
    wrapped.reset(benchmark="builtin-v0/queens", observation_space="InstCountDict")
    assert not wrapped.step(wrapped.action_space.sample())[2]
    with wrapped.fork() as fork:
        observation, _, done, _ = fork.step(1)
        assert done and observation["TotalInstsCount"] > 0
    assert wrapped.unwrapped is env and len(env.actions) == 1
