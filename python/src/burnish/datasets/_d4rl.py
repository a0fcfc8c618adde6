"""Cuts D4RL-style arrays, which have a row for each step, into episodes."""

from __future__ import annotations

import os
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike, NDArray

from burnish._command import StrPath
from burnish.datasets import _layout
from burnish.datasets._dataset import Dataset, Episode
from burnish.errors import InputError

_NEEDED = "observations", "actions", "rewards", "terminals"
_KNOWN = *_NEEDED, "timeouts", "next_observations"

Arrays = dict[str, NDArray[Any]]


def from_d4rl(
    source: Mapping[str, ArrayLike] | StrPath,
    *,
    time_limit: int | None = None,
    observation_space: Space[Any] | None = None,
    action_space: Space[Any] | None = None,
) -> Dataset:
    """Makes a dataset of arrays, given by name or in an HDF5 or .npz file.

    They are `observations`, `actions`, `rewards` and `terminals`, and perhaps `timeouts` and
    `next_observations`. With neither of the last two, `time_limit` must say after how many steps
    an episode timed out. Spaces that are not given follow from the arrays.

    No transition is made up, and no time-out becomes a terminal: a step whose outcome is unknown
    is left out. The dataset's `notes`, which are also logged, say what was left out or assumed.
    """
    notes: list[str] = []
    place = ""
    try:
        if isinstance(source, str | os.PathLike):
            place = f"{source}: "
            source = _read(Path(source).expanduser())
        arrays = _checked(source)
        if time_limit is not None and time_limit < 1:
            raise ValueError(f"time_limit is {time_limit}; give a number of steps")
        if others := sorted(name for name in arrays if name not in _KNOWN):
            _layout.note(notes, f"left out the arrays {', '.join(map(repr, others))}")
        episodes = _cut(arrays, time_limit, notes)
    except ValueError as error:
        raise InputError(f"{place}{error}") from None
    if observation_space is None:
        observation_space = _observation_space(arrays)
    if action_space is None:
        action_space = _action_space(arrays["actions"])
        _layout.note(notes, f"took the action space to be {action_space}; action_space= sets it")
    return Dataset(episodes, observation_space, action_space, notes=notes)


def _read(path: Path) -> dict[str, Any]:
    """Returns the known arrays of a file, and None for its other members."""
    try:
        with path.open("rb") as file:
            head = file.read(2)
        if head == b"PK":
            opened = np.load(path, allow_pickle=False)
        elif (h5py := _layout.require("h5py", "h5py")).is_hdf5(path):
            opened = h5py.File(path, "r")
        else:
            raise ValueError(
                "is neither an HDF5 nor an .npz file; `burnish dataset import` reads a CSV log"
            )
        with opened:
            return {name: np.asarray(opened[name]) if name in _KNOWN else None for name in opened}
    except (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _checked(source: Mapping[str, Any]) -> Arrays:
    if not isinstance(source, Mapping):
        raise ValueError(f"give a dict of arrays or a file's path, not {type(source).__name__}")
    if missing := [name for name in _NEEDED if name not in source]:
        raise ValueError(f"there is no array {missing[0]!r}, only {list(source)[:12]}")
    arrays = dict(source)
    for name in filter(source.__contains__, _KNOWN):
        array = np.asarray(source[name])
        if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
            raise ValueError(f"{name!r} must be an array of numbers, with a row for each step")
        if len(array) != (rows := len(arrays["observations"])):
            raise ValueError(f"{name!r} has {len(array)} rows, and 'observations' has {rows}")
        if not (finite := np.isfinite(array)).all():
            raise ValueError(f"row {np.argwhere(~finite)[0, 0]} of {name!r} is not finite")
        if name in ("rewards", "terminals", "timeouts"):
            if array.size != rows:
                raise ValueError(f"{name!r} has the shape {array.shape}; give one value a row")
            array = array.ravel()
        if name in ("terminals", "timeouts"):
            if (odd := np.flatnonzero((array != 0) & (array != 1))).size:
                raise ValueError(f"row {odd[0]} of {name!r} is {array[odd[0]]}, and not 0 or 1")
            array = array.astype(bool)
        arrays[name] = array
    shape = arrays["observations"].shape
    if (other := arrays.get("next_observations", arrays["observations"]).shape) != shape:
        raise ValueError(f"'next_observations' has the shape {other}, and 'observations' {shape}")
    return arrays


def _cut(arrays: Arrays, time_limit: int | None, notes: list[str]) -> list[Episode]:
    observations, terminals = arrays["observations"], arrays["terminals"]
    following = arrays.get("next_observations")
    if following is None and "timeouts" not in arrays and time_limit is None:
        raise ValueError(
            "nothing says where an episode timed out, so two could be joined by a step that never "
            "happened; add 'timeouts' (all False if there were none) or 'next_observations', or "
            "give a time limit"
        )
    timeouts = arrays.get("timeouts", np.zeros_like(terminals)).copy()
    joined = np.ones_like(terminals) if following is None else _joined(observations, following)
    bounds = list(_bounds(terminals | timeouts | ~joined, timeouts, time_limit))
    if "timeouts" not in arrays and time_limit is None:
        _layout.note(notes, "there are no 'timeouts', so all 'terminals' were taken as true ends")
    # Where next_observations is just the observations moved up a row, what follows a time-out
    # is the next episode's start.
    shifted = following is not None and timeouts[:-1].any() and joined[:-1][timeouts[:-1]].all()

    episodes, counts = [], Counter[str]()
    for first, stop in bounds:
        last = stop - 1
        terminated = bool(terminals[last] and not timeouts[last])
        if terminals[last] and timeouts[last]:
            counts["ends that are both a terminal and a time-out were kept as time-outs"] += 1
        if not (terminals[last] or timeouts[last] or joined[last]):
            counts["episodes were cut short where the next row does not follow on"] += 1
        if following is not None and (terminated or not shifted):
            end = following[last]
        elif terminated:
            end = observations[last]
            counts["terminal steps repeat their observation, from which nothing is learned"] += 1
        else:
            end, stop = observations[last], last
            counts["last steps before a time-out were left out, as their outcome is unknown"] += 1
        if stop > first:
            rows = np.concatenate([observations[first:stop], end[np.newaxis]])
            actions, rewards = (arrays[name][first:stop].copy() for name in ("actions", "rewards"))
            episodes.append(Episode(rows, actions, rewards, terminated))
    if not episodes:
        raise ValueError("no step has a known outcome; add 'next_observations'")
    for text, count in counts.items():
        _layout.note(notes, f"{text}: {count}")
    return episodes


def _joined(observations: NDArray[Any], following: NDArray[Any]) -> NDArray[np.bool_]:
    """Says of each row whether the next one starts where it ended."""
    joined = np.ones(len(observations), bool)
    # Rounding forgives one array in float32 and one in float64. Chunks bound the memory.
    kind = np.float32 if observations.dtype != following.dtype else observations.dtype
    chunk = max(1, 2**24 // observations[0].size)
    for i in range(0, len(joined) - 1, chunk):
        starts = observations[i + 1 : i + 1 + chunk].astype(kind, copy=False)
        same = starts == following[i : i + len(starts)].astype(kind, copy=False)
        joined[i : i + len(starts)] = same.reshape(len(starts), -1).all(axis=1)
    return joined


def _bounds(
    ends: NDArray[np.bool_], timeouts: NDArray[np.bool_], time_limit: int | None
) -> Iterator[tuple[int, int]]:
    """Yields each episode's first row and the one after its last, and marks the limit's ends."""
    first = 0
    for stop in [*(np.flatnonzero(ends[:-1]) + 1).tolist(), len(ends)]:
        while time_limit is not None and stop - first >= time_limit:
            yield first, first + time_limit
            first += time_limit
            timeouts[first - 1] = True
        if stop > first:
            yield first, stop
        first = stop


def _observation_space(arrays: Arrays) -> Space[Any]:
    observations = arrays["observations"]
    shape, kind = observations.shape[1:], observations.dtype
    if kind == np.uint8 and shape:
        return spaces.Box(0, 255, shape, np.uint8)
    if kind.kind != "f" and not shape:
        both = observations, arrays.get("next_observations", observations)
        if min(a.min() for a in both) >= 0 and (most := max(int(a.max()) for a in both)) < 2**12:
            return spaces.Discrete(most + 1)
    return spaces.Box(-np.inf, np.inf, shape or (1,), np.float32)


def _action_space(actions: NDArray[Any]) -> Space[Any]:
    if actions.dtype.kind != "f":
        low, high = np.minimum(actions.min(axis=0), 0).astype(int), actions.max(axis=0).astype(int)
        if actions.size == len(actions):
            return spaces.Discrete(int(high.item() - low.item()) + 1, start=int(low.item()))
        return spaces.MultiDiscrete(high - low + 1, start=low)
    bound = max(1.0, float(np.abs(actions).max().astype(np.float32)))
    return spaces.Box(-bound, bound, actions.shape[1:] or (1,), np.float32)
