"""Minari's side of minari_test.go.

Reads the datasets in MINARI_DATASETS_PATH, writes some of its own there, and prints
as JSON what Minari reads from each.
"""

import importlib.util
import json
import os
import pathlib
import sys
import types
import warnings

import gymnasium as gym
import minari
import numpy as np
from gymnasium import spaces
from minari.cli import app
from minari.data_collector import EpisodeBuffer
from typer.testing import CliRunner

ROOT = pathlib.Path(os.environ["MINARI_DATASETS_PATH"])


def tree_map(f, tree, *others):
    if isinstance(tree, dict):
        return {
            name: tree_map(f, part, *(other[name] for other in others))
            for name, part in tree.items()
        }
    return f(tree, *others)


# DataCollector wants jax, which is very large, for this one function.
if not importlib.util.find_spec("jax"):
    tree_util = sys.modules["jax.tree_util"] = types.SimpleNamespace(tree_map=tree_map)
    sys.modules["jax"] = types.SimpleNamespace(tree_util=tree_util)


def row(values, t):
    if isinstance(values, dict):
        return {name: row(part, t) for name, part in values.items()}
    if isinstance(values, tuple):
        return tuple(row(part, t) for part in values)
    return values[t, ...] if isinstance(values, np.ndarray) else values[t]


def stack(rows):
    if isinstance(rows[0], dict):
        return {name: stack([r[name] for r in rows]) for name in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(stack(part) for part in zip(*rows, strict=True))
    return list(rows) if isinstance(rows[0], str) else np.stack(rows)


def flat(value):
    """Lists the texts and numbers in a value, with keys in order."""
    if isinstance(value, dict):
        return flat(tuple(value[name] for name in sorted(value)))
    if isinstance(value, tuple):
        return [item for part in value for item in flat(part)]
    if isinstance(value, (np.ndarray, np.generic)):
        return flat(tuple(value.ravel().tolist()))
    return [str(int(value) if isinstance(value, bool) else value)]


def describe(dataset):
    episodes = []
    metadata = dataset.storage.get_episode_metadata(range(len(dataset)))
    for e, about in zip(dataset.iterate_episodes(), metadata, strict=True):
        rows = range(len(e) + 1)
        episodes.append(
            {
                "Seed": about.get("seed"),
                "Task": about.get("task", ""),
                "Inside": all(row(e.observations, t) in dataset.observation_space for t in rows)
                and all(row(e.actions, t) in dataset.action_space for t in rows[:-1]),
                "Observations": [flat(row(e.observations, t)) for t in rows],
                "Actions": [flat(row(e.actions, t)) for t in rows[:-1]],
                "Outcomes": [
                    flat((e.rewards[t], e.terminations[t], e.truncations[t])) for t in rows[:-1]
                ],
                "Infos": {
                    name: [flat(row(values, t)) for t in rows] for name, values in e.infos.items()
                },
            }
        )
    return episodes


def collect(name, env_id, data_format="arrow"):
    env = minari.DataCollector(
        gym.make(env_id, max_episode_steps=12), data_format=data_format, record_infos=True
    )
    env.action_space.seed(1)
    for seed in (2**64 - 1, None):
        env.reset(seed=seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
    env.create_dataset(f"theirs/{name}-v0", algorithm_name="random")


def from_buffers(name, observation, action, draw=None, steps=3, **changes):
    observation.seed(1)
    action.seed(2)
    fields = {
        "observations": stack([(draw or observation.sample)() for _ in range(steps + 1)]),
        "actions": stack([action.sample() for _ in range(steps)]),
        "rewards": np.arange(steps, dtype=np.float32) / 3,
        "terminations": np.arange(steps) == steps - 1,
        "truncations": [False] * steps,
    }
    minari.create_dataset_from_buffers(
        f"{name}-v0",
        [EpisodeBuffer(**fields | changes)],
        observation_space=observation,
        action_space=action,
        data_format="arrow",
    )


def write():
    for name in ("CartPole-v1", "Pendulum-v1", "Taxi-v4"):
        collect(name.split("-")[0], name)
    collect("parquet", "CartPole-v1", "parquet")
    box, two = spaces.Box(-np.inf, np.inf, (2, 3), np.float64), spaces.Discrete(2)
    dtypes = (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.float16, np.bool_)
    nested = spaces.Dict(
        {
            "boxes": spaces.Tuple(
                [
                    spaces.Box(
                        -100 if np.dtype(d).kind in "if" else 0,
                        1 if d is np.bool_ else 100,
                        (2,),
                        d,
                    )
                    for d in dtypes
                ]
            ),
            "scalar": spaces.Box(-1, 1, (), np.float64),
            "grid": spaces.MultiDiscrete([[2, 3, 4], [5, 6, 7]], start=[[-9, 0, 0], [0, 0, 9]]),
            "bits": spaces.MultiBinary((2, 2)),
            "mission": spaces.Text(9),
            "wide": box,
        }
    )
    infos = {
        "a": {"b": [1, 2, 3, 4]},
        "note": list("wxyz"),
        "qpos": np.arange(8.0).reshape(4, 2),
        "ragged": [[1], [2], [3], [4]],
    }
    from_buffers(
        "theirs/nested",
        nested,
        spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.Box(0, 9, (1,), np.int32)]),
        infos=infos,
    )
    from_buffers("theirs/start", spaces.Discrete(5, start=-2), spaces.Discrete(3, start=7))
    from_buffers("theirs/choices", box, spaces.MultiDiscrete([2, 3], start=[1, 0]), steps=9)
    ramp = np.add.outer(np.arange(32), np.arange(40)).astype(np.uint8)
    from_buffers("theirs/grey", spaces.Box(0, 255, (32, 40), np.uint8), two, lambda: ramp * 3)
    from_buffers(
        "theirs/colour",
        spaces.Box(0, 255, (32, 40, 3), np.uint8),
        two,
        lambda: np.stack([ramp, ramp * 64, 255 - ramp], -1),
    )
    from_buffers("faulty/nan", box, two, rewards=[0.0, np.nan, 0.0])
    from_buffers("faulty/huge", box, two, lambda: np.full((2, 3), 1e300))
    from_buffers("faulty/outside", box, spaces.Discrete(2, start=5), actions=[5, 6, 7])
    from_buffers("faulty/early", box, two, terminations=[True, False, True])
    from_buffers("faulty/unfinished", box, two, observations=np.zeros((3, 2, 3)))
    from_buffers("faulty/mixed", box, spaces.Tuple([two, box]))
    for name, steps in {
        "long": 40_000,
        "faulty/scrambled": 140_000,
    }.items():  # several record batches
        never, rows = np.zeros(steps, bool), np.arange(steps + 1)
        from_buffers(
            name,
            two,
            two,
            observations=rows % 2,
            actions=never.astype(int),
            rewards=rows[:-1],
            terminations=never,
            truncations=never,
            infos={"row": rows.tolist()},
        )


def main():
    warnings.simplefilter("error")
    ours = sorted(minari.list_local_datasets())
    for command in [["list", "local"]] + [["show", name] for name in ours[:1]]:
        CliRunner().invoke(app, command, catch_exceptions=False)
    warnings.simplefilter("ignore")
    write()
    names = [name for name in minari.list_local_datasets() if name.startswith(("ours/", "theirs/"))]
    found = {name: describe(minari.load_dataset(name)) for name in names}
    odd = minari.MinariDataset(next(ROOT.parent.glob("odd*")) / "data")
    assert odd.spec.version == 0
    found["odd"] = describe(odd)
    print(json.dumps(found))


main()
