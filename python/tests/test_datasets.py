import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from minari.data_collector import EpisodeBuffer

import burnish
from burnish import datasets
from burnish.datasets import Dataset, Episode

STORED = Path(__file__).parents[2] / "testdata/formats/0.1.0/dataset-v1/sample-v0"
BOX = spaces.Box(-9, 9, (2,))

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


def line(steps, terminated=False, **more):
    rows = np.linspace(0, 1, 2 * steps + 2, dtype=np.float32).reshape(-1, 2)
    return Episode(rows, np.arange(steps) % 2, np.ones(steps), terminated, **more)


def lines(*episodes):
    return Dataset(list(episodes), BOX, spaces.Discrete(2))


def assert_as_minari_reads(ours, theirs):
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    for a, b in zip(ours, theirs.iterate_episodes(), strict=True):
        np.testing.assert_equal(
            (a.observations, a.actions, a.rewards, a.terminated),
            (b.observations, b.actions, b.rewards, b.terminations[-1]),
        )


def minari_at(path):
    return minari.MinariDataset(path / "data")


@pytest.mark.parametrize("kind", ["hdf5", "parquet", "arrow"])
def test_every_space_in_every_format_of_minari_is_converted(kind, tmp_path):
    parts = {
        "image": spaces.Box(0, 255, (32, 32, 3), np.uint8),
        "small": spaces.Box(0, 255, (2, 3), np.uint8),
        "pair": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
        "text": spaces.Text(5),
    }
    observation, action = spaces.Dict(parts, seed=0), spaces.MultiDiscrete([2, 3], seed=0)

    def rows(space, count):
        if isinstance(space, spaces.Dict):
            return {name: rows(part, count) for name, part in space.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(rows(part, count) for part in space)
        return [space.sample() for _ in range(count)]

    buffers = [
        EpisodeBuffer(
            seed=i,
            observations=rows(observation, 4),
            actions=rows(action, 3),
            rewards=[0.5, 1, 2],
            terminations=[False, False, i == 0],
            truncations=[False, False, i == 1],
            infos={"speed": [0.0, 1, 2, 3], "joints": np.arange(4).repeat(2).reshape(4, 2)},
        )
        for i in range(2)
    ]
    theirs = minari.create_dataset_from_buffers(
        f"spaces/{kind}-v0",
        buffers,
        observation_space=observation,
        action_space=action,
        algorithm_name="chance",
        data_format=kind,
    )
    assert_as_minari_reads(datasets.load(f"spaces/{kind}-v0"), theirs)
    output = datasets.convert(f"spaces/{kind}-v0", tmp_path / "out")
    ours = datasets.load(output)
    assert_as_minari_reads(ours, theirs)
    assert_as_minari_reads(ours, minari_at(output))
    assert ours.metadata["algorithm_name"] == "chance" and [e.seed for e in ours] == [0, 1]
    assert ours[1].infos["joints"].tolist() == [[0, 0], [1, 1], [2, 2], [3, 3]]


def test_the_command_in_the_refusal_of_hdf5_makes_what_train_takes(tmp_path):
    episode, ends = line(2), [False, True]
    buffer = EpisodeBuffer(
        observations=episode.observations,
        actions=episode.actions,
        rewards=episode.rewards,
        terminations=ends,
        truncations=ends,
    )
    source = minari.create_dataset_from_buffers(
        "line-v0", [buffer], observation_space=BOX, action_space=spaces.Discrete(2)
    ).storage.data_path.parent
    with pytest.raises(burnish.InputError, match="python -m burnish.datasets .* NEW_FOLDER"):
        burnish.train("dqn", data=source, steps=2)
    subprocess.run([sys.executable, "-m", "burnish.datasets", source, tmp_path], check=True)
    assert burnish.train("dqn", data=tmp_path, steps=2).steps == 2


def test_the_stored_sample_survives_a_round_trip(tmp_path, binary):
    first = datasets.load(STORED)
    assert isinstance(first[0].observations["graph"][0], burnish.Graph)
    again = datasets.load(first.save(tmp_path / "again"))
    for a, b in zip(first, again, strict=True):
        np.testing.assert_equal(dataclasses.asdict(a), dataclasses.asdict(b))
    for name, source in ("a.csv", STORED), ("b.csv", tmp_path / "again"):
        subprocess.run([binary, "dataset", "export", source, "-o", tmp_path / name], check=True)
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_what_collect_wrote_loads_and_keeps_its_labels_in_a_subset(tmp_path):
    played = burnish.collect("CartPole-v1", tmp_path / "all", episodes=3)
    dataset = datasets.load(tmp_path / "all")
    assert_as_minari_reads(dataset, minari_at(tmp_path / "all"))
    assert [e.rewards.sum() for e in dataset] == played.returns.tolist()
    subset = dataclasses.replace(dataset, episodes=dataset.episodes[1:])
    policy = burnish.train("dqn", data=subset, steps=2).policy
    assert list(policy.action_names) == dataset.metadata["burnish"]["action"]["labels"]


def test_an_episode_too_long_for_minari_is_divided(tmp_path):
    lines(line(2**17 + 1, terminated=True)).save(tmp_path)
    parts = datasets.load(tmp_path)
    assert [(len(e), e.terminated) for e in parts] == [(2**17 - 1, False), (2, True)]
    assert data_equivalence(parts[0].observations[-1], parts[1].observations[0])
    assert_as_minari_reads(parts, minari_at(tmp_path))


def test_infos_that_minari_cannot_hold_are_left_out_and_named(tmp_path):
    dataset = lines(
        line(1, infos={"both": [1, 2], "one": ["a", "b"], "short": [1]}),
        line(1, infos={"both": [3, 4]}),
    )
    dataset.save(tmp_path)
    assert [list(e.infos) for e in minari_at(tmp_path)] == [["both"], ["both"]]
    assert "'short'" in dataset.notes[0] and "'one'" in dataset.notes[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": np.zeros((2, 2))}, "episode 1: observations has 2 rows and needs 3"),
        ({"observations": np.zeros((3, 4))}, r"shape \(4,\), and its space \(2,\)"),
        ({"actions": [0, 0.5]}, "row 1 of actions holds 0.5"),
        ({"actions": [0, 2]}, 'episode 1: row 1, column "actions"'),
        ({"rewards": [0, np.nan]}, 'episode 1: row 1, column "rewards"'),
        ({"rewards": []}, "no steps"),
    ],
)
def test_a_bad_episode_is_refused_and_the_earlier_dataset_stays(change, message, tmp_path):
    lines(line(5)).save(tmp_path)
    with pytest.raises(burnish.InputError, match=message):
        lines(line(1), dataclasses.replace(line(2), **change)).save(tmp_path, overwrite=True)
    assert len(datasets.load(tmp_path)[0]) == 5 and len(list(tmp_path.iterdir())) == 1


def test_only_our_own_dataset_is_replaced_and_only_on_request(tmp_path):
    lines(line(1)).save(tmp_path)
    with pytest.raises(burnish.InputError, match="holds a dataset"):
        lines(line(2)).save(tmp_path)
    assert len(datasets.load(lines(line(3)).save(tmp_path, overwrite=True))[0]) == 3
    (tmp_path / "data" / "thesis.txt").touch()
    with pytest.raises(burnish.InputError, match="thesis.txt: was not written by burnish"):
        lines(line(2)).save(tmp_path, overwrite=True)


def test_a_newer_or_damaged_dataset_is_refused(tmp_path):
    data = shutil.copytree(STORED / "data", tmp_path / "data")
    part = data / "1" / "part-0.arrow"
    part.write_bytes(part.read_bytes()[:-1])
    with pytest.raises(burnish.InputError, match="1/part-0.arrow: .*checksum"):
        datasets.load(tmp_path)
    metadata = json.loads((data / "metadata.json").read_text())
    metadata["burnish"]["version"] = 2
    (data / "metadata.json").write_text(json.dumps(metadata))
    for use in datasets.load, lambda path: lines(line(1)).save(path, overwrite=True):
        with pytest.raises(burnish.InputError, match="use a newer burnish"):
            use(tmp_path)


def arrays(states, terminals, **more):
    """Each action and reward is its row's number."""
    rows = np.arange(len(states))
    return dict(observations=states, actions=rows, rewards=rows, terminals=terminals, **more)


@pytest.mark.parametrize(
    ("source", "limit", "episodes", "remark"),
    [
        (
            arrays(
                [0, 1, 10, 11, 12, 20, 30, 31], [0, 1] + [0] * 6, timeouts=[0] * 4 + [1, 1, 0, 0]
            ),
            None,
            [([0, 1, 1], [0, 1], True), ([10, 11, 12], [2, 3], False), ([30, 31], [6], False)],
            "outcome is unknown: 3",
        ),
        (
            arrays([0, 1, 10], [0, 0, 1], timeouts=[0, 1, 0], next_observations=[1, 2, 11]),
            None,
            [([0, 1, 2], [0, 1], False), ([10, 11], [2], True)],
            "action space",
        ),
        (
            arrays([0, 1, 10, 11], [0] * 4, next_observations=[1, 2, 11, 12]),
            None,
            [([0, 1, 2], [0, 1], False), ([10, 11, 12], [2, 3], False)],
            "does not follow on: 1",
        ),
        (
            arrays([0, 1, 10], [0, 0, 1], timeouts=[0, 1, 0], next_observations=[1, 10, 11]),
            None,
            [([0, 1], [0], False), ([10, 11], [2], True)],
            "outcome is unknown: 1",
        ),
        (
            arrays([0, 1], [0, 1], timeouts=[0, 1], next_observations=[1, 2]),
            None,
            [([0, 1, 2], [0, 1], False)],
            "kept as time-outs: 1",
        ),
        (
            arrays([0, 10, 11, 20, 21], [1, 0, 0, 0, 1]),
            2,
            [([0, 0], [0], True), ([10, 11], [1], False), ([20, 21], [3], False)],
            "kept as time-outs: 1",
        ),
    ],
    ids=["no next", "next", "gap", "shifted next", "both flags", "time limit"],
)
def test_d4rl_arrays_give_only_steps_that_happened(source, limit, episodes, remark, caplog):
    dataset = datasets.from_d4rl(source, time_limit=limit)
    assert [
        (e.observations.tolist(), e.actions.tolist(), e.terminated) for e in dataset
    ] == episodes
    assert all(e.rewards.tolist() == e.actions.tolist() for e in dataset)
    assert remark in " ".join(dataset.notes) and remark in caplog.text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (arrays([0, 1], [0, 1]), "nothing says where an episode timed out"),
        (arrays([0, 1], [0], timeouts=[0, 0]), "'terminals' has 1 rows"),
        (arrays([0, 1], [0, 0.99], timeouts=[0, 0]), "row 1 of 'terminals' is 0.99"),
        (arrays([0, np.inf], [0, 1], timeouts=[0, 0]), "row 1 of 'observations' is not finite"),
        (arrays([0], [0], timeouts=[1]), "no step has a known outcome"),
        ({"obs": [0]}, r"no array 'observations', only \['obs'\]"),
        (__file__, "neither an HDF5 nor an .npz file"),
        ("none.hdf5", "none.hdf5: cannot be read"),
    ],
)
def test_bad_d4rl_arrays_are_refused(source, message):
    with pytest.raises(burnish.InputError, match=message):
        datasets.from_d4rl(source)


def test_a_d4rl_file_becomes_data_for_sac(tmp_path):
    random = np.random.default_rng(0)
    source = {
        "observations": random.normal(size=(40, 3)),
        "actions": random.uniform(-1, 1, (40, 2)).astype(np.float32),
        "rewards": random.normal(size=(40, 1)),
        "terminals": np.arange(40) == 9,
        "timeouts": np.arange(40) == 29,
        "infos/qpos": np.zeros((40, 2)),
    }
    with h5py.File(tmp_path / "hopper.hdf5", "w") as file:
        file.update(source)
    np.savez(tmp_path / "hopper.npz", **source)
    dataset = datasets.load(datasets.convert(tmp_path / "hopper.hdf5", tmp_path / "hopper"))
    assert [len(e) for e in dataset] == [10, 19, 9] and "infos" in dataset.metadata["notes"][0]
    assert dataset.action_space == spaces.Box(-1, 1, (2,))
    assert list(map(len, datasets.from_d4rl(tmp_path / "hopper.npz"))) == [10, 19, 9]
    policy = burnish.train("sac", data=tmp_path / "hopper", steps=2).policy
    assert policy.predict(dataset[0].observations).shape == (11, 2)
