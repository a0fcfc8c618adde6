"""`convert`: from a file or folder of another library to a dataset that burnish reads."""

from __future__ import annotations

from pathlib import Path

from burnish._command import StrPath
from burnish.datasets import _read
from burnish.datasets._d4rl import from_d4rl
from burnish.errors import InputError


def convert(
    source: StrPath, output: StrPath, *, time_limit: int | None = None, overwrite: bool = False
) -> Path:
    """Writes a Minari dataset, or a file of D4RL-style arrays, in the folder `output`.

    Minari's is read one episode at a time, so it may be larger than memory. `time_limit` is that
    of `from_d4rl`, and `overwrite` that of `Dataset.save`.
    """
    from burnish.datasets._write import write

    file = Path(source).expanduser()
    if file.is_file() and file.name not in ("main_data.hdf5", "metadata.json"):
        return from_d4rl(file, time_limit=time_limit).save(output, overwrite=overwrite)
    if time_limit is not None:
        raise InputError(f"{source}: a time limit is for arrays; Minari's episodes mark their own")
    dataset, episodes = _read.stream(source)
    return write(dataset, episodes, output, overwrite)
