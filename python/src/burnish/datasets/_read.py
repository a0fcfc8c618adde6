"""Reads Minari's layout in its three formats: Arrow, Parquet and HDF5."""

from __future__ import annotations

import contextlib
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from burnish._command import StrPath
from burnish.datasets import _layout, _texts
from burnish.datasets._dataset import Dataset, Episode
from burnish.errors import InputError

_HDF5_FILE = "main_data.hdf5"


def load(source: StrPath) -> Dataset:
    """Reads a dataset that burnish or Minari wrote, in any of Minari's formats.

    `source` is its folder, the `data` in that, or the id of one that Minari has downloaded.
    """
    dataset, episodes = stream(source)
    dataset.episodes.extend(episodes)
    return dataset


def stream(source: StrPath) -> tuple[Dataset, Iterator[Episode]]:
    """Returns a dataset without episodes, and what reads them one at a time."""
    data = _find(source)
    metadata = _layout.read_metadata(data / _layout.METADATA)
    with _blame(data / _layout.METADATA):
        observation, action = (
            _layout.parse_space(json.loads(metadata[name]))
            for name in ("observation_space", "action_space")
        )
        count, steps = int(metadata["total_episodes"]), int(metadata["total_steps"])
        kind = metadata.get("data_format", "hdf5")
        if kind not in ("arrow", "parquet", "hdf5"):
            raise ValueError(f'"data_format" is {kind!r}')
    kept = {name: value for name, value in metadata.items() if name not in _layout.DERIVED}
    dataset = Dataset([], observation, action, kept)

    def episodes() -> Iterator[Episode]:
        found = 0
        if kind == "hdf5":
            each: Iterable[Episode] = _hdf5_episodes(dataset, data / _HDF5_FILE, count)
        else:
            each = (_arrow_episode(dataset, data / str(i), kind) for i in range(count))
        for episode in each:
            found += len(episode)
            yield episode
        if found != steps:
            raise InputError(
                f"{data / _layout.METADATA}: counts {steps} steps, and its {count} episodes have "
                f"{found}; restore it from a copy"
            )

    return dataset, episodes()


def _find(source: StrPath) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a dataset is read from a path or an id, not {type(source).__name__}")
    path = Path(source).expanduser()
    downloads = _layout.minari_folder()
    folder = path.parent if path.name in (_HDF5_FILE, _layout.METADATA) else path
    for data in [folder / "data", folder] if path.exists() else [downloads / path / "data"]:
        if (data / _layout.METADATA).is_file():
            return data
    if path.is_file():
        raise InputError(
            f"{path}: is a file, and a dataset of Minari 0.5 or later is a folder with "
            f"{_layout.METADATA}; from_d4rl reads arrays, and `burnish dataset import` a CSV log"
        )
    if path.exists():
        raise InputError(f"{path}: is no dataset, since it has no data/{_layout.METADATA}")
    raise InputError(f"{path}: there is no such folder, and no such dataset in {downloads}")


@contextlib.contextmanager
def _blame(place: object) -> Iterator[None]:
    """Turns what a damaged file makes a library raise into an error that names the place."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place}: something is missing: {error.args[0]}") from error
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{place}: cannot be read: {error}") from error


def _arrow_episode(dataset: Dataset, folder: Path, kind: str) -> Episode:
    arrow = _layout.require("pyarrow", "pyarrow")
    metadata = _layout.read_metadata(folder / _layout.METADATA)
    ours, path = metadata.pop("burnish", None), folder / f"part-0.{kind}"
    with _blame(path):
        content = path.read_bytes()
        if ours and zlib.crc32(content) != ours["crc32"]:
            raise ValueError(f"it does not match the checksum in {_layout.METADATA}")
        if kind == "arrow":
            table = arrow.ipc.open_file(content).read_all()
        else:
            parquet = _layout.require("pyarrow.parquet", "pyarrow")
            table = parquet.ParquetFile(arrow.BufferReader(content)).read()
        table.validate(full=True)
        if table.num_rows - 1 > _layout.MOST_STEPS:
            raise ValueError(f"Minari saves more than {_layout.MOST_STEPS} steps out of order")
        column = {name: table[name].combine_chunks() for name in table.column_names}
        exact = dataset.metadata.get("burnish", {}).get("observation", {})
        return _episode(
            _decode(dataset.observation_space, column["observations"], exact),
            _decode(dataset.action_space, column["actions"][:-1], {}),
            *(_numbers(column[name][:-1]) for name in ("rewards", "terminations", "truncations")),
            infos=_decode_infos(column["infos"]) if "infos" in column else {},
            metadata=metadata | (ours or {}).get("metadata", {}),
        )


def _numbers(array: Any) -> Any:
    if array.null_count:
        raise ValueError("a row has no value")
    return array.to_numpy(zero_copy_only=False, writable=True)


def _decode(space: Space[Any], array: Any, exact: dict[str, Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {
            name: _decode(part, array.field(name), _layout.exact_field(exact, name))
            for name, part in space.items()
        }
    if isinstance(space, spaces.Tuple):
        return tuple(_decode(part, array.field(str(i)), {}) for i, part in enumerate(space))
    if isinstance(space, spaces.Text):
        return [_texts.decode(exact, text) for text in array.to_pylist()]
    if str(array.type).endswith("binary"):
        return _frames(space, array.to_pylist())
    values = array.flatten() if hasattr(array.type, "value_type") else array
    return _numbers(values).reshape(len(array), *space.shape or ())


def _decode_infos(struct: Any) -> dict[str, Any]:
    infos = {}
    for field, array in zip(struct.type, struct.flatten(), strict=True):
        if hasattr(array, "field"):
            value: Any = _decode_infos(array)
        elif hasattr(field.type, "list_size") and not array.null_count:
            shape = (field.metadata or {}).get(b"shape", b"-1").split(b",")
            value = array.flatten().to_numpy(zero_copy_only=False, writable=True)
            value = value.reshape(len(array), *(int(n) for n in shape if n))
        else:
            value = array.to_numpy(zero_copy_only=False, writable=True)
            value = array.to_pylist() if value.dtype == object else value
        infos[field.name] = value
    return infos


def _frames(space: Space[Any], files: Iterable[Any]) -> Any:
    image = _layout.require("PIL.Image", "pillow")
    frames = [np.asarray(image.open(io.BytesIO(bytes(f)), formats=["JPEG"])) for f in files]
    return np.stack(frames).reshape(len(frames), *space.shape or ())


def _hdf5_episodes(dataset: Dataset, path: Path, count: int) -> Iterator[Episode]:
    h5py = _layout.require("h5py", "h5py")
    with _blame(path):
        file = h5py.File(path, "r")
    with file:
        for i in range(count):
            with _blame(f"{path}: episode {i}"):
                group = file[f"episode_{i}"]
                episode = _episode(
                    _hdf5_rows(dataset.observation_space, group["observations"]),
                    _hdf5_rows(dataset.action_space, group["actions"]),
                    *(
                        group[name][()].ravel()
                        for name in ("rewards", "terminations", "truncations")
                    ),
                    infos=_hdf5_values(group["infos"]) if "infos" in group else {},
                    metadata=json.loads(_layout.to_json(dict(group.attrs))),
                )
            yield episode


def _hdf5_rows(space: Space[Any], node: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: _hdf5_rows(part, node[name]) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_hdf5_rows(part, node[f"_index_{i}"]) for i, part in enumerate(space))
    shape = space.shape or ()
    image = space.dtype == np.uint8 and len(shape) > 1
    if image and node.ndim <= 2:  # a row of bytes for each frame
        return _frames(space, node[()])
    rows = _hdf5_values(node)
    return rows if isinstance(space, spaces.Text) else rows.reshape(len(rows), *shape)


def _hdf5_values(node: Any) -> Any:
    if hasattr(node, "items"):
        return {name: _hdf5_values(child) for name, child in node.items()}
    if _layout.require("h5py", "h5py").check_string_dtype(node.dtype):
        return np.asarray(node.asstr(errors="replace")[()]).tolist()
    return node[()]


def _episode(
    observations: Any, actions: Any, *columns: Any, infos: dict[str, Any], metadata: dict[str, Any]
) -> Episode:
    rewards, terminations, truncations = columns
    if not 0 < len(rewards) == len(terminations) == len(truncations):
        raise ValueError("it has no steps, or its rewards and ends differ in number")
    if early := np.flatnonzero(np.logical_or(terminations, truncations)[:-1]).tolist():
        raise ValueError(f"the episode ends at row {early[0]}, but has {len(rewards)} steps")
    seed, task = metadata.pop("seed", None), metadata.pop("task", None)
    return Episode(
        observations,
        actions,
        rewards,
        terminated=bool(terminations[-1]),
        truncated=bool(truncations[-1]),
        infos=infos,
        seed=int(seed) if str(seed).isdigit() else None,
        task=task,
        metadata={k: v for k, v in metadata.items() if k not in ("id", "total_steps")},
    )
