"""Writes Minari's Arrow layout. The binary's reader judges the result before it is put in place."""

from __future__ import annotations

import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from burnish import _command
from burnish.datasets import _layout, _texts
from burnish.datasets._dataset import Dataset, Episode
from burnish.errors import Error, InputError

pa = _layout.require("pyarrow", "pyarrow")

_PART = "part-0.arrow"
# The first that can leave images uncompressed.
_MINARI_VERSION = "0.5.4"


def write(
    dataset: Dataset, episodes: Iterable[Episode], path: _command.StrPath, overwrite: bool
) -> Path:
    if not os.fspath(path):
        raise InputError("the dataset's path is empty; name a folder")
    folder = Path(path).expanduser().absolute()
    if folder.name == "data" and (folder / _layout.METADATA).exists():
        folder = folder.parent
    data = folder / "data"
    _check_replaceable(data, overwrite)
    nearest = next(parent for parent in data.parents if parent.exists())
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".burnish-python-", dir=nearest)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
    with scratch:
        staged, earlier = Path(scratch.name, "data"), Path(scratch.name, "earlier")
        writer = _Writer(dataset, staged)
        for i, episode in enumerate(episodes):
            try:
                writer.add(episode)
            except Error:
                raise
            except (TypeError, ValueError) as error:
                raise InputError(f"{folder}: not written: episode {i}: {error}") from None
        if not writer.info_types:
            raise InputError(f"{folder}: not written, since there are no episodes")
        writer.finish(_dataset_id(folder))
        try:
            _command.run(["dataset", "inspect"], [str(staged)])
        except InputError as error:
            cause = re.sub(rf"{re.escape(str(staged))}\S*: ", "", str(error))
            raise InputError(f"{folder}: not written: {cause}") from None
        _check_replaceable(data, overwrite)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if data.exists():
                data.rename(earlier)
            staged.rename(data)
        finally:
            if earlier.exists() and not data.exists():
                earlier.rename(data)
    return folder


def _check_replaceable(data: Path, overwrite: bool) -> None:
    if data.parent.is_file() or data.is_file() or data.is_symlink():
        raise InputError(f"{data.parent}: a file or a link is in the way; choose another folder")
    if not data.exists() or not any(data.iterdir()):
        return
    file = data / _layout.METADATA
    metadata = _layout.read_metadata(file) if file.exists() else {}
    ours = "burnish" in metadata or metadata.get("written_by") == "burnish"
    for path in data.rglob("*"):
        known = path.name in (_layout.METADATA, _PART, ".DS_Store")
        if not ours or path.is_symlink() or not (path.name.isdigit() if path.is_dir() else known):
            raise InputError(
                f"{path}: was not written by burnish, and would be lost; choose another folder"
            )
    if not overwrite:
        raise InputError(f"{data.parent}: holds a dataset; choose another folder, or overwrite it")


def _dataset_id(folder: Path) -> str:
    """Minari wants (NAMESPACE/)NAME-vN, and within its own folder the path from there."""
    name = re.sub(r"[^-\w]+", "-", folder.name)
    name += "" if re.search(r".-v\d+$", name) else "-v0"
    if (root := _layout.minari_folder()) in folder.parent.parents:
        return f"{folder.parent.relative_to(root).as_posix()}/{name}"
    return name


class _Writer:
    def __init__(self, dataset: Dataset, data: Path) -> None:
        self.dataset, self.data = dataset, data
        self.spaces = {
            "observation_space": _layout.to_json(_layout.plain_space(dataset.observation_space)),
            "action_space": _layout.to_json(_layout.plain_space(dataset.action_space)),
        }
        self.exact = dataset.metadata.get("burnish")
        if self.exact and not (
            _describes(self.exact.get("observation", {}), dataset.observation_space)
            and _describes(self.exact["action"], dataset.action_space)
        ):
            self.exact = None
            _layout.note(dataset.notes, "the spaces were changed, so their labels are left out")
        self.info_types: list[dict[str, Any]] = []  # of each episode written
        self.steps = 0

    def add(self, episode: Episode) -> None:
        if not isinstance(episode, Episode):
            raise TypeError(f"it is {type(episode).__name__}, and no burnish.datasets.Episode")
        if not (steps := len(episode)):
            raise ValueError("it has no steps")
        dataset, exact = self.dataset, (self.exact or {}).get("observation", {})
        observations = _encode(
            "observations", dataset.observation_space, episode.observations, steps + 1, exact
        )
        actions = _encode("actions", dataset.action_space, episode.actions, steps, {})
        rewards = _numbers("rewards", episode.rewards, steps, (), np.float64)
        infos = self.encode_infos(episode.infos, steps + 1, "")
        for first in range(0, steps, _layout.MOST_STEPS):
            last = min(first + _layout.MOST_STEPS, steps)
            end = np.arange(first, last + 1) == last - 1
            terminated = bool(episode.terminated) and last == steps
            columns = {
                "observations": observations[first : last + 1],
                # The last row of the columns about steps is padding.
                "actions": pa.concat_arrays([actions[first:last], actions[first : first + 1]]),
                "rewards": np.append(rewards[first:last], 0),
                "terminations": end & terminated,
                "truncations": end & (bool(episode.truncated) or not terminated),
            }
            if infos is not None:
                columns["infos"] = infos[first : last + 1]
            extra = episode.metadata | ({"first_step": first} if last - first < steps else {})
            metadata: dict[str, Any] = {"id": len(self.info_types), "total_steps": last - first}
            if episode.seed is not None and first == 0:
                metadata["seed"] = episode.seed
            if episode.task:
                metadata["task"] = episode.task
            if self.exact:
                metadata["burnish"] = {"metadata": {k: str(v) for k, v in extra.items()}}
            self.store(pa.table(columns), metadata if self.exact else extra | metadata)
            self.info_types.append({} if infos is None else {f.name: f.type for f in infos.type})
        self.steps += steps

    def store(self, table: Any, metadata: dict[str, Any]) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, table.schema) as file:
            file.write_table(table)
        content = sink.getvalue()
        if self.exact:
            metadata["burnish"]["crc32"] = zlib.crc32(content)
        folder = self.data / str(metadata["id"])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _PART).write_bytes(content)
        (folder / _layout.METADATA).write_text(_layout.to_json(metadata))

    def encode_infos(self, infos: Mapping[str, Any], rows: int, prefix: str) -> Any:
        arrays, fields = [], []
        for name, values in infos.items():
            shape = None
            if isinstance(values, Mapping):
                array = self.encode_infos(values, rows, f"{prefix}{name}.")
            elif (values := _plain_rows(values, rows)) is None:
                array = None
                reason = "it needs numbers or text, with a row for each observation"
                _layout.note(self.dataset.notes, f"left out the info {prefix + name!r}: {reason}")
            elif values.ndim == 1:
                array = pa.array(values.tolist() if values.dtype.kind == "U" else values)
            else:
                array, shape = _lists(values), {"shape": ",".join(map(str, values.shape[1:]))}
            if array is not None:
                arrays.append(array)
                fields.append(pa.field(name, array.type, metadata=shape))
        return pa.StructArray.from_arrays(arrays, fields=fields) if arrays else None

    def finish(self, name: str) -> None:
        self.align_infos()
        size = sum(file.stat().st_size for file in self.data.glob(f"*/{_PART}"))
        metadata = self.dataset.metadata | self.spaces
        metadata.update(
            dataset_id=name,
            minari_version=_MINARI_VERSION,
            data_format="arrow",
            jpeg_encoding=False,
            total_episodes=len(self.info_types),
            total_steps=self.steps,
            dataset_size=round(size / 1e6, 1),
            written_by="burnish",
        )
        if self.dataset.notes:
            metadata["notes"] = self.dataset.notes
        if not self.exact:
            metadata.pop("burnish", None)
        (self.data / _layout.METADATA).write_text(_layout.to_json(metadata))

    def align_infos(self) -> None:
        """Keeps the infos that all episodes have, since Minari reads them with one schema."""
        shared = [
            name
            for name, kind in self.info_types[0].items()
            if all(types.get(name) == kind for types in self.info_types)
        ]
        for i, types in enumerate(self.info_types):
            if list(types) == shared:
                continue
            for name in sorted(types.keys() - shared):
                reason = "some episodes lack it, or hold another type"
                _layout.note(self.dataset.notes, f"left out the info {name!r}: {reason}")
            table = pa.ipc.open_file((self.data / str(i) / _PART).read_bytes()).read_all()
            infos, table = table["infos"].combine_chunks(), table.drop_columns("infos")
            if shared:
                arrays, fields = [infos.field(n) for n in shared], [infos.type[n] for n in shared]
                table = table.append_column(
                    "infos", pa.StructArray.from_arrays(arrays, fields=fields)
                )
            self.store(table, _layout.read_metadata(self.data / str(i) / _layout.METADATA))


def _describes(exact: dict[str, Any], space: Space[Any]) -> bool:
    """Reports whether a space is still what burnish stored for one of its own."""
    kind = exact.get("kind")
    if isinstance(space, spaces.Dict):
        return len(exact.get("fields", ())) == len(space) and all(
            _describes(_layout.exact_field(exact, name), part) for name, part in space.items()
        )
    if isinstance(space, spaces.Text):
        return kind in ("text", "graph", "floats", "ints", "bytes") and "shape" not in exact
    if isinstance(space, spaces.Discrete):
        return bool(space.n == exact.get("n", 0 if kind else 1)) and "locations" not in exact
    if isinstance(space, spaces.MultiDiscrete):
        return bool(space.nvec.tolist() == [exact.get("n"), exact.get("locations")])
    types = {"scalar": "float64", "floats": "float32", "ints": "int64", "bytes": "uint8"}
    if not isinstance(space, spaces.Box) or types.get(kind or "") != str(space.dtype):
        return False
    # Ints are stored with the widest bounds that they can hold, in place of none.
    wide = 2.0**62
    return list(space.shape) == exact.get("shape", []) and all(
        np.allclose(np.clip(ours.ravel(), -wide, wide), np.clip(exact[end], -wide, wide))
        for end, ours in (("low", space.low.astype(float)), ("high", space.high.astype(float)))
        if end in exact
    )


def _encode(name: str, space: Space[Any], values: Any, rows: int, exact: dict[str, Any]) -> Any:
    if isinstance(space, spaces.Tuple):
        space = spaces.Dict([(str(i), part) for i, part in enumerate(space)])
        values = {str(i): part for i, part in enumerate(values)}
    if isinstance(space, spaces.Dict):
        if not isinstance(values, Mapping) or set(values) != set(space.keys()):
            raise ValueError(f"{name} must have all the rows for each of {list(space.keys())}")
        arrays = [
            _encode(f"{name}.{key}", part, values[key], rows, _layout.exact_field(exact, key))
            for key, part in space.items()
        ]
        return pa.StructArray.from_arrays(arrays, names=list(space.keys()))
    if isinstance(space, spaces.Text):
        _count(name, len(values), rows)
        return pa.array([_texts.encode(exact, value) for value in values], pa.string())
    numbers = _numbers(name, values, rows, space.shape or (), space.dtype)
    return pa.array(numbers) if isinstance(space, spaces.Discrete) else _lists(numbers)


def _count(name: str, found: int, rows: int) -> None:
    if found != rows:
        raise ValueError(
            f"{name} has {found} rows and needs {rows}: "
            "an episode has an action for each reward, and one observation more"
        )


def _numbers(name: str, values: Any, rows: int, shape: tuple[int, ...], dtype: Any) -> Any:
    given = np.asarray(values)
    if given.dtype.kind not in "biuf" or not given.ndim:
        raise ValueError(f"{name} must be an array of numbers")
    _count(name, len(given), rows)
    if [n for n in given.shape[1:] if n != 1] != [n for n in shape if n != 1]:
        raise ValueError(f"a row of {name} has the shape {given.shape[1:]}, and its space {shape}")
    with np.errstate(invalid="ignore", over="ignore"):
        numbers = given.astype(dtype, copy=False)
    if numbers.dtype.kind != "f" and (changed := numbers != given).any():
        row = np.argwhere(changed)[0, 0]
        raise ValueError(f"row {row} of {name} holds {given[changed][0]}, which is no {dtype}")
    return numbers.reshape(rows, *shape)


def _plain_rows(values: Any, rows: int) -> Any:
    """Returns an info as an array, or None if a dataset has no place for it."""
    try:
        array = np.asarray(values)
    except ValueError:  # it is ragged
        return None
    fits = array.dtype.kind in "biuf" or (array.dtype.kind == "U" and array.ndim == 1)
    return array if fits and array.shape[:1] == (rows,) and array.size else None


def _lists(values: Any) -> Any:
    return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.size // len(values))
