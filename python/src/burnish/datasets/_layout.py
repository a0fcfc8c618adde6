"""What reading and writing Minari's layout share. Go's package episode is its reference."""

from __future__ import annotations

import importlib
import json
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from burnish.errors import InputError

# The version of what burnish adds to the layout.
FORMAT_VERSION = 1
METADATA = "metadata.json"
# Minari reads each batch that pyarrow scans as an episode, and this fills the largest.
MOST_STEPS = 2**17 - 1
# The members of a dataset's metadata that follow from its files and spaces.
DERIVED = (
    "action_space",
    "data_format",
    "dataset_id",
    "dataset_size",
    "jpeg_encoding",
    "minari_version",
    "observation_space",
    "total_episodes",
    "total_steps",
    "written_by",
)


def require(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"this dataset needs {package}: pip install {package}") from error


def minari_folder() -> Path:
    """Returns the folder in which Minari keeps datasets under their ids."""
    named = os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")
    return Path(named).expanduser().absolute()


def note(notes: list[str], text: str) -> None:
    """Records and logs a remark, once."""
    if text not in notes:
        notes.append(text)
        logging.getLogger("burnish").warning("%s", text)


def read_metadata(path: Path) -> dict[str, Any]:
    try:
        metadata = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: is not JSON: {error}; restore it from a copy") from None
    if not isinstance(metadata, dict) or not isinstance(ours := metadata.get("burnish", {}), dict):
        raise InputError(f"{path}: is not a dataset's metadata; restore it from a copy")
    if (version := ours.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(
            f"{path}: the dataset has format version {version!r}, and this burnish reads up to "
            f"{FORMAT_VERSION}; use a newer burnish"
        )
    return metadata


def parse_space(plain: dict[str, Any]) -> Space[Any]:
    match plain["type"]:
        case "Box":
            low, high = (np.array(plain[end], plain["dtype"]) for end in ("low", "high"))
            return spaces.Box(low, high, tuple(plain["shape"]), plain["dtype"])
        case "Discrete":
            return spaces.Discrete(plain["n"], start=plain.get("start", 0))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(plain["nvec"], plain["dtype"], start=plain.get("start"))
        case "MultiBinary":
            return spaces.MultiBinary(plain["n"])
        case "Text":
            least, characters = plain["min_length"], plain["charset"]
            return spaces.Text(plain["max_length"], min_length=least, charset=characters)
        case "Tuple":
            return spaces.Tuple(map(parse_space, plain["subspaces"]))
        case "Dict":
            return spaces.Dict([(k, parse_space(v)) for k, v in plain["subspaces"].items()])
    raise ValueError(f"there is no space of type {plain['type']!r}")


def plain_space(space: Space[Any]) -> dict[str, Any]:
    members: dict[str, Any]
    match space:
        case spaces.Box(low=low, high=high):
            members = {"type": "Box", "shape": space.shape, "low": low, "high": high}
        case spaces.Discrete(n=n, start=start):
            members = {"type": "Discrete", "n": n, "start": start}
        case spaces.MultiDiscrete(nvec=counts, start=starts):
            members = {"type": "MultiDiscrete", "nvec": counts, "start": starts}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "n": space.n}
        case spaces.Text(max_length=most, min_length=least, characters=characters):
            return {"type": "Text", "max_length": most, "min_length": least, "charset": characters}
        case spaces.Tuple():
            return {"type": "Tuple", "subspaces": [plain_space(part) for part in space]}
        case spaces.Dict():
            return {"type": "Dict", "subspaces": {k: plain_space(v) for k, v in space.items()}}
        case _:
            raise InputError(
                f"a dataset cannot hold the space {space}; use Gymnasium's Box, Discrete, "
                "MultiDiscrete, MultiBinary, Text, Tuple or Dict"
            )
    return members | {"dtype": str(space.dtype)}


def to_json(value: object) -> str:
    """Gives ASCII, since Minari reads in the locale's encoding."""

    def plain(part: object) -> object:
        if isinstance(part, np.ndarray | np.generic):
            return part.tolist()
        if isinstance(part, set | frozenset):
            return sorted(part)
        return part.decode(errors="replace") if isinstance(part, bytes) else str(part)

    return json.dumps(value, default=plain)


def exact_field(exact: dict[str, Any], name: str) -> dict[str, Any]:
    """Returns a field of one of burnish's own spaces, or {} if the dataset does not have them."""
    return next((field for field in exact.get("fields", ()) if field["name"] == name), {})
