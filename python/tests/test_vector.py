"""The native vector environment, against Gymnasium's own."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from processes import kill_server

import burnish
from burnish._link import Link


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *((name, mode, {}) for name in ("arcade-v0", "point-maze-v0") for mode in AutoresetMode),
        ("llvm-v0", AutoresetMode.NEXT_STEP, {"observation": "InstCountDict"}),
        ("llvm-ic-v0", AutoresetMode.SAME_STEP, {"observation": "IrSha1"}),
    ],
)
def test_it_equals_the_sync_vector_env(name, mode, options):
    name, options = f"burnish/{name}", {"max_episode_steps": 9, **options}
    ours = gymnasium.make_vec(name, 3, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(ours, burnish.VectorEnv)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert data_equivalence(ours.reset(seed=5), theirs.reset(seed=5), exact=True)
    ours.action_space.seed(1)
    ends = 0
    for _ in range(12):
        actions = ours.sample_action()
        step = ours.step(actions)
        expected = theirs.step(actions)
        expected[3][expected[2]] = False  # TimeLimit also truncates an episode that has ended
        assert data_equivalence(step, expected, exact=True)
        done = step[2] | step[3]
        ends += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            resets = [env.reset(options={"reset_mask": done}) for env in (ours, theirs)]
            assert data_equivalence(*resets, exact=True)
    assert ends >= 3
    ours.close()
    theirs.close()


def test_a_step_is_one_request(monkeypatch):
    envs = gymnasium.make_vec("burnish/CartPole-v1", 8, max_episode_steps=2)
    envs.reset()
    calls, call = [], Link.call
    monkeypatch.setattr(Link, "call", lambda *a: calls.append(a[1]) or call(*a))
    for _ in range(4):
        envs.step([0] * 8)
    assert [method for method in calls if method != "Close"] == ["Batch"] * 4
    assert envs.action_masks().shape == (8, 2)


def test_tasks_outlast_automatic_resets():
    envs = gymnasium.make_vec("burnish/arcade-v0", 2, max_episode_steps=1)
    envs.reset(options={"task": ["snake", "catch"]})
    for _ in range(6):
        assert envs.step([0, 0])[4]["task"].tolist() == ["snake", "catch"]
    with pytest.raises(burnish.TaskError, match="environment 1: .*chess"):
        envs.reset(options={"task": ["snake", "chess"]})


def test_bad_actions_a_death_and_a_pickle_change_nothing():
    envs = gymnasium.make_vec("burnish/CartPole-v1", 3, max_episode_steps=3)
    with pytest.raises(burnish.ResetNeededError):
        envs.step([0, 0, 0])
    envs.reset(seed=1)
    envs.step([0, 1, 0])
    twin = pickle.loads(pickle.dumps(envs))
    expected = [twin.step(np.array([1, 1, 0])) for _ in range(5)]
    with pytest.raises(burnish.ActionError, match="environment 2"):
        envs.step([0, 0, 2])
    with pytest.raises(burnish.ActionError, match="each of the 3"):
        envs.step([0, 0])
    kill_server()
    assert data_equivalence([envs.step([1, 1, 0]) for _ in range(5)], expected, exact=True)
    envs.close()
    with pytest.raises(burnish.ClosedError):
        envs.reset()
