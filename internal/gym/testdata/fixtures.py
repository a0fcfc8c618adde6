"""Environments that have every kind of space, and every way to go wrong."""

import ctypes
import os
import subprocess
import sys

import gymnasium
import numpy as np
from gymnasium import spaces

ACTIONS = {
    "discrete": spaces.Discrete(3, start=-1),
    "multi": spaces.MultiDiscrete([2, 3], start=[5, 0]),
    "binary": spaces.MultiBinary(2),
    "choices": spaces.Dict([("b", spaces.Discrete(3, start=4)), ("a", spaces.Discrete(2))]),
    "boxes": spaces.Tuple(
        [spaces.Box(-0.4, 0.4, (2,), np.float64), spaces.Box(0, 9, (1,), np.int32)]
    ),
    "mixed": spaces.Tuple([spaces.Box(0, 1), spaces.Discrete(2)]),
    "sequence": spaces.Sequence(spaces.Discrete(2)),
}


class Zoo(gymnasium.Env):
    """Its info repeats the action. It ends after three steps."""

    def __init__(self, actions="discrete", mask=None, method=None):
        self.action_space = ACTIONS[actions]
        self.observation_space = spaces.Dict(
            [
                ("wide", spaces.Box(-np.inf, np.inf, (2,), np.float64)),
                ("image", spaces.Box(0, 255, (2, 2, 3), np.uint8)),
                ("counts", spaces.Box(-5, 5, (2,), np.int16)),
                ("pair", spaces.Tuple([spaces.Discrete(4, start=10), spaces.MultiBinary(3)])),
                ("dials", spaces.MultiDiscrete([3, 4], start=[1, 1])),
            ]
        )
        self.extra = {"action_mask": np.array(mask)} if mask else {}
        if method:
            self.action_masks = lambda: method

    def observe(self):
        return {
            "wide": self.np_random.normal(size=2),
            "image": self.np_random.integers(0, 256, (3, 2, 2), np.uint8).T,
            "counts": np.array([-self.t, self.t], np.int16),
            "pair": (10 + self.t, np.array([1, 0, self.t % 2], np.int8)),
            "dials": np.array([1, 1 + self.t]),
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), self.extra

    def step(self, action):
        assert self.action_space.contains(action), action
        self.t += 1
        parts = [action[key] for key in sorted(action)] if isinstance(action, dict) else action
        info = {
            "got": {"action": np.hstack(parts) if isinstance(parts, (list, tuple)) else parts},
            "note": "text",
        }
        return self.observe(), np.float32(0.5), self.t == 3, False, info | self.extra


class Trouble(gymnasium.Env):
    """Action 0 is harmless. It seeds and draws as environments did before Gymnasium."""

    action_space = spaces.Discrete(9)
    observation_space = spaces.Box(0, 1, (2,))

    def __init__(self, helper=False):
        self.info = {"pid": os.getpid()}
        if helper:
            self.info["helper"] = subprocess.Popen(["sleep", "600"]).pid

    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)  # noqa: NPY002
        return np.random.rand(2), self.info  # noqa: NPY002

    def step(self, action):
        print("chatter " * 20000)
        os.write(1, b"\0\xff last words")
        if action == 1:
            raise KeyError("no such joint")
        if action == 2:
            ctypes.PyDLL(None).sleep(600)  # with the GIL
        if action == 3:
            os.abort()
        if action == 4:
            sys.exit("gave up")
        observation = {5: [0, np.nan], 6: [0, 0, 0]}.get(action, [0, 0])
        if action == 7:
            return observation, 0, False, {}
        return observation, np.nan if action == 8 else 0, False, False, self.info


gymnasium.register("Zoo-v0", f"{__name__}:Zoo")
gymnasium.register("Trouble-v0", Trouble, nondeterministic=True)
gymnasium.register("Needy-v0", "no_such_simulator:Env")


def columns(rows):
    if isinstance(rows[0], dict):
        return {key: columns([row[key] for row in rows]) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(columns(column) for column in zip(*rows, strict=True))
    return np.stack(rows)


if __name__ == "__main__":  # logs an episode of seed 7 for each of the named action spaces
    import minari
    from minari.data_collector import EpisodeBuffer

    for name in sys.argv[1:]:
        env = gymnasium.make("Zoo-v0", actions=name)
        actions = [env.action_space.sample() for _ in range(3)]
        observations = [env.reset(seed=7)[0]] + [env.step(action)[0] for action in actions]
        episode = EpisodeBuffer(
            observations=columns(observations),
            actions=columns(actions),
            rewards=[0.5] * 3,
            terminations=[False, False, True],
            truncations=[False] * 3,
        )
        minari.create_dataset_from_buffers(f"{name}-v0", [episode], env=env, data_format="arrow")
