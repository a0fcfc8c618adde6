import copy
import multiprocessing
import os
import signal
from pathlib import Path

import gym
import numpy as np
import pytest

from burnish import _client
from compiler_gym import CompilerEnvState, validate_states
from compiler_gym.envs.llvm import compute_observation
from compiler_gym.errors import ServiceError, SessionNotFound, ValidationError
from compiler_gym.spaces import Reward, Scalar

MEM2REG = 103


def test_actions_keep_their_indices_and_a_dropped_pass_is_flagged(env):
    space = env.action_space
    assert (space.flags[0], space["-mem2reg"]) == ("-add-discriminators", MEM2REG)
    env.reset()
    assert "-constprop" in env.no_op_actions
    assert env.step(space["-constprop"])[1:] == (
        0,
        False,
        {"action_had_no_effect": True, "new_action_space": False},
    )
    assert not env.step(np.array(MEM2REG))[3]["action_had_no_effect"]
    assert env.commandline() == "opt -constprop -mem2reg input.bc -o output.bc"
    assert env.commandline_to_actions(env.commandline(textformat=True)) == env.actions


def test_every_observation_is_in_its_space(env):
    env.reset()
    graphs = {"Programl", "ProgramlJson"}
    for name, spec in env.observation.spaces.items():
        value = env.observation[name]
        assert name in graphs or spec.space.contains(value), name
        if name == "BitcodeFile":
            assert Path(value).read_bytes() == env.observation.Bitcode().tobytes()
            Path(value).unlink()
    graph = env.observation.Programl()
    assert len(graph) == len(env.observation["ProgramlJson"]["nodes"])
    assert graph.nodes[0]["text"] == "[external]" and graph.number_of_edges() > len(graph)
    with pytest.raises(KeyError, match="burnish has no Inst2vec"):
        env.observation["Inst2vec"]


def test_a_step_gives_the_spaces_that_it_is_asked_for(env, tmp_path):
    env.reset()
    before, best = env.observation.IrInstructionCount(), env.observation.IrInstructionCountOz()
    rewards = ["IrInstructionCount", "IrInstructionCountNorm", "IrInstructionCountOz"]
    (after, ir), earned, _, _ = env.multistep(
        (a for a in [MEM2REG, 10]), ["IrInstructionCount", "Ir"], rewards
    )
    fall = before - after
    assert earned == [fall, fall / before, fall / (before - best)] and fall > 0
    assert env.write_ir(tmp_path / "a.ll").read_text() == ir
    assert env.episode_reward == 0, "only the default reward is summed"
    assert env.reward["IrInstructionCount"] == 0, "it was paid out already"
    spec = env.observation.spaces["IrInstructionCount"]
    assert compute_observation(spec, env.write_bitcode(tmp_path / "a.bc")) == after


class FewerLines(Reward):
    def __init__(self):
        super().__init__("lines", ["Lines"], deterministic=True)

    def reset(self, benchmark, observation_view):
        self.lines = observation_view["Lines"]

    def update(self, actions, observations, observation_view):
        before, (self.lines,) = self.lines, observations
        return before - self.lines


def test_spaces_defined_in_python_follow_a_fork(env):
    env.observation.add_derived_space(
        "Lines", "Ir", translate=lambda ir: ir.count("\n"), space=Scalar("Lines", dtype=int)
    )
    env.reward.add_space(FewerLines())
    lines = env.reset(observation_space="Lines", reward_space="lines")
    with copy.deepcopy(env) as fork:
        now, reward, _, _ = env.step(MEM2REG)
        assert reward == lines - now > 0
        env.close()
        assert (fork.actions, fork.episode_reward) == ([], 0)
        assert fork.step(MEM2REG)[:2] == (now, reward)
        assert fork.validate().reward_validated


def test_validation(env):
    env.reset()
    env.multistep([MEM2REG, 10])
    state = env.state
    result = env.validate()
    assert result.okay() and result.reward_validated and result.benchmark_semantics_validated
    assert env.state == state

    wrong = [state.copy(update={"reward": 9}), state.copy(update={"commandline": "opt -O9"})]
    cheat, typo = validate_states(lambda: gym.make("llvm-ic-v0"), wrong, inorder=True)
    assert cheat.reward_validation_failed and typo.actions_replay_failed

    env.benchmark.add_validation_callback(lambda _: [ValidationError("mine")])
    assert env.validate(state).error_details == "mine"

    with gym.make("llvm-ic-v0") as other:
        other.apply(CompilerEnvState.parse_raw(state.json()))
        assert (other.state, other.ir_sha1) == (state, env.apply(state) or env.ir_sha1)


def test_runtime_settings_keep_the_episode(env):
    env.reset()
    env.step(MEM2REG)
    ir = env.ir
    env.runtime_observation_count = 3
    with pytest.raises(ValueError, match="1 or more runs"):
        env.runtime_observation_count = 0
    assert env.ir == ir
    with env.fork() as fork:
        assert fork.observation["Runtime"].shape == (3,)


def test_bad_calls_change_nothing(env):
    with pytest.raises(SessionNotFound, match="reset"):
        env.step(0)
    env.reset()
    for action in -1, 124, 1.5, None:
        with pytest.raises(ValueError, match="there is no action"):
            env.multistep([MEM2REG, action])
    with pytest.raises(LookupError, match="crc"):
        env.reset("builtin-v0/crcc")
    with pytest.raises(LookupError, match="Dataset not found"):
        env.reset("nothing-v0/a")
    with pytest.raises(LookupError, match="Reward space not found"):
        env.reward_space = "Speed"
    assert env.actions == [] and env.step(MEM2REG)[1] > 0
    env.close()
    with pytest.raises(SessionNotFound):
        env.observation["Ir"]
    env.reset()
    assert env.in_episode


def test_a_failure_ends_the_episode_and_cancels_its_return(env):
    env.reset()
    earned = env.step(MEM2REG)[1]
    env.service.close()
    observation, reward, done, info = env.step(0)
    assert (done, reward, info["error_type"]) == (True, -earned, "ServiceIsClosed")
    assert not observation.any() and not env.in_episode
    env.reset()
    env.service.close()
    with pytest.raises(ServiceError, match="observing Ir"):
        env.observation["Ir"]


def test_the_episode_outlives_the_server(env, tmp_path):
    (tmp_path / "a.c").write_text("int f(int x) { int y = x; return y; }")
    env.reset(env.make_benchmark(tmp_path / "a.c"))
    env.step(MEM2REG)
    ir = env.ir
    os.kill(_client.child_pid(), signal.SIGKILL)
    assert not env.step(0)[2] and env.ir == ir


def test_an_environment_works_in_a_forked_process(env):
    env.reset()
    context = multiprocessing.get_context("fork")
    rewards = context.Queue()
    child = context.Process(target=lambda: rewards.put(env.step(MEM2REG)[1]))
    child.start()
    assert rewards.get(timeout=60) == env.step(MEM2REG)[1]
    child.join()
