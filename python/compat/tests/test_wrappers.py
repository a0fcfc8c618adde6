import numpy as np
import pytest

from compiler_gym import wrappers
from compiler_gym.errors import ValidationError
from compiler_gym.spaces import Box

CRC, QUEENS = "benchmark://builtin-v0/crc", "benchmark://builtin-v0/queens"


def test_a_stack_forks_whole(env):
    few = wrappers.ConstrainedCommandline(env, ["-gvn", "-mem2reg"])
    stack = wrappers.TimeLimit(wrappers.CommandlineWithTerminalAction(few), 3)
    stack.reward_space = "IrInstructionCount"
    stack.reset()
    assert stack.action_space.n == 3 and stack.step(1)[1] == env.episode_reward > 1
    with stack.fork() as fork:
        _, _, done, info = fork.step(2)
        assert done and info["terminal_action"] and fork.actions == [1]
    assert not stack.step(0)[2] and stack.step(0)[3]["TimeLimit.truncated"]
    assert stack.commandline() == "opt -mem2reg -gvn -gvn input.bc -o output.bc"
    with pytest.raises(ValueError, match="no action -1"):
        few.step(-1)


def test_users_wrappers(env):
    class Logarithm(wrappers.ObservationWrapper):
        def __init__(self, env):
            super().__init__(env)
            self.observation_space = Box(0, np.inf, "log", (56,), np.float64)

        def convert_observation(self, observation):
            return np.log1p(observation)

    class Charged(wrappers.RewardWrapper):
        def convert_reward(self, reward):
            return reward - 1

    counted = wrappers.Counter(Charged(Logarithm(env)))
    assert counted.observation_space.contains(counted.reset())
    assert counted.step(0)[1] == counted.episode_reward == -1
    assert env.observation_space.dtype == np.int64
    with counted.fork() as fork:
        assert fork.step(0)[1] == -1 and fork.episode_reward == -2
    assert counted.counters == {"close": 0, "reset": 1, "step": 1, "fork": 1}


def episodes(env, n):
    return [(env.reset(), env.benchmark)[1] for _ in range(n)]


def test_benchmark_orders(env):
    once = wrappers.IterateOverBenchmarks(env, [CRC, QUEENS])
    once.reset()
    with once.fork() as fork:
        assert episodes(fork, 1) == episodes(once, 1) == [QUEENS]
    with pytest.raises(StopIteration):
        once.reset()
    assert episodes(wrappers.CycleOverBenchmarks(env, [CRC, QUEENS]), 3) == [CRC, QUEENS, CRC]
    again = wrappers.CycleOverBenchmarksIterator(env, lambda: iter([QUEENS, CRC]))
    assert episodes(again, 3) == [QUEENS, CRC, QUEENS]
    drawn = wrappers.RandomOrderBenchmarks(env, [CRC, QUEENS], np.random.default_rng(0))
    assert set(episodes(drawn, 8)) == {CRC, QUEENS}


def test_undo(env):
    with wrappers.ForkOnStep(env) as undoable:
        undoable.reset()
        ir = undoable.ir
        reward = undoable.step(103)[1]
        undoable.undo()
        assert (undoable.ir, undoable.undo()) == (ir, None)
        assert undoable.step(103)[1] == reward


def test_run_time_as_reward(env):
    timed = wrappers.RuntimePointEstimateReward(env, runtime_count=2, estimator=len)
    timed.reset()
    assert timed.reward_space.starting_runtime == 2
    assert timed.step(103)[1:3] == (0, False)


def test_a_broken_program_ends_the_episode(env):
    checked = wrappers.ValidateBenchmarkAfterEveryStep(env, reward_penalty=-5)
    checked.reset()
    fault = ValidationError("wrong")
    env.benchmark.validation_callbacks()[:] = [lambda e: [fault] if len(e.actions) > 1 else []]
    assert not checked.step(103)[2]
    _, reward, done, info = checked.step(0)
    assert (reward, done, info["error_details"]) == (-5, True, fault)
