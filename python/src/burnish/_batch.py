"""A caller's observations and masks, one or many, as the schema's messages."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from burnish._proto import burnish_pb2 as pb
from burnish.errors import InputError

_FIELDS = {"floats": "floats", "ints": "ints", "discrete": "ints", "bytes": "data"}
_TYPES = {"floats": "<f4", "ints": "<i8", "discrete": "<i8", "bytes": "u1", "scalar": "<f8"}
_GRAPH = {
    "node_types": ("node_type", "<i4"),
    "node_features": ("x", "<f4"),
    "edge_index": ("edge_index", "<i4"),
    "edge_types": ("edge_type", "<i4"),
    "edge_features": ("edge_attr", "<f4"),
    "globals": ("graph_attr", "<f4"),
    "site_actions": ("site_action", "<i4"),
    "site_nodes": ("site_node_index", "<i4"),
}


class Batch:
    """Checked observations. `single` says that one was given, without a batch's axis."""

    def __init__(self, space: pb.Space, given: Any) -> None:
        self.space = space
        self.rows, self.single = _rows(space, given, "the observation")
        self.count = _count(self.rows)

    def put(self, request: pb.PredictRequest, part: slice) -> None:
        indices = range(self.count)[part]
        if _stacks(self.space):
            request.rows = len(indices)
            _fill(self.space, request.observations.add(), self.rows, part)
        else:
            for i in indices:
                _fill(self.space, request.observations.add(), self.rows, i)


def numbers(given: Any, dtype: str, what: str) -> NDArray[Any]:
    """Converts, and refuses to change a whole number."""
    try:
        array = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} is no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be an array of numbers, and is {type(given).__name__}")
    with np.errstate(invalid="ignore", over="ignore"):
        result = array.astype(dtype, copy=False)
    if result is not array and result.dtype.kind != "f" and (changed := result != array).any():
        raise InputError(f"{what} holds {array[changed][0]}, which is no {result.dtype.name}")
    return result


def places(
    space: pb.Space, count: int, masks: ArrayLike | None, locations: ArrayLike | None
) -> NDArray[np.int32] | None:
    """Counts the legal locations of each choice in each row. Without locations, there is one."""
    if masks is None and locations is None:
        return None
    if space.kind != "discrete" or (locations is not None and not space.locations):
        raise InputError(f"the policy's actions have no {'locations' if space.n else 'mask'}")
    n, most = space.n, max(space.locations, 1)
    if locations is not None:
        counts = _table("locations", numbers(locations, "<i4", "locations"), count, [n])
    else:
        counts = np.full((count, n), most, "<i4")
    if masks is None:
        return counts
    legal = numbers(masks, "?", "the mask")
    if most > 1 and locations is None and legal.shape[-1:] != (n * most,):
        raise InputError(
            'an action is a choice and a location: give locations=info["locations"], '
            f"or the mask of {n * most} pairs that flat_actions gives"
        )
    legal = _table("the mask", legal, count, [n, n * most])
    if legal.shape[1] == n:
        allowed = legal * most
    else:
        pairs = legal.reshape(count, n, most)
        if (pairs[..., 1:] > pairs[..., :-1]).any():
            raise InputError("a choice's legal locations must be its first ones")
        allowed = pairs.sum(axis=2)
    result: NDArray[np.int32] = np.minimum(counts, allowed).astype("<i4")
    return result


def _table(what: str, array: NDArray[Any], count: int, widths: list[int]) -> NDArray[Any]:
    """Returns a row for each observation. A single row serves them all."""
    if not array.ndim or array.shape[:-1] not in ((), (count,)) or array.shape[-1] not in widths:
        raise InputError(f"{what} has the shape {array.shape}, and needs ({count}, {widths[0]})")
    return np.broadcast_to(array, (count, array.shape[-1]))


def _rows(space: pb.Space, given: Any, what: str) -> tuple[Any, bool]:
    """Returns an array or list of rows, or a dict of those, and whether there was no batch."""
    if space.kind == "graph":
        if not isinstance(given, Mapping | Sequence) or isinstance(given, str):
            raise InputError(f"{what} must be a burnish.Graph or a sequence of them")
        return ([given], True) if isinstance(given, Mapping) else (list(given), False)
    if space.kind == "dict":
        return _field_rows(space, given, what)
    if space.kind not in _TYPES:
        raise InputError(f"a policy cannot be given {space.kind or 'no'} observations")
    array, shape = numbers(given, _TYPES[space.kind], what), tuple(space.shape)
    # Environments give a scalar as an array of one.
    for row in [(1,), ()] if space.kind == "scalar" else [shape]:
        if array.shape == row or array.shape[1:] == row:
            return array.reshape(-1, math.prod(row)), array.shape == row
    raise InputError(f"{what} has the shape {array.shape}; give {shape}, or a batch of such")


def _field_rows(space: pb.Space, given: Any, what: str) -> tuple[Any, bool]:
    names = [field.name for field in space.fields]
    parts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(part, Mapping) and part.keys() >= set(names) for part in parts):
        raise InputError(f"{what} must be a dict with the keys {names}, or a list of such")
    if parts is given:
        given = {name: [part[name] for part in parts] for name in names}
    fields = {f.name: _rows(f, given[f.name], f"{what}'s {f.name!r}") for f in space.fields}
    if len({_count(rows) for rows, _ in fields.values()}) != 1:
        raise InputError(f"the fields of {what} differ in their number of rows")
    single = parts is not given and all(single for _, single in fields.values())
    return {name: rows for name, (rows, _) in fields.items()}, single


def _count(rows: Any) -> int:
    return _count(next(iter(rows.values()))) if isinstance(rows, dict) else len(rows)


def _stacks(space: pb.Space) -> bool:
    """Reports whether one message can hold many rows. It would round a scalar to float32."""
    return space.kind not in ("graph", "scalar") and all(map(_stacks, space.fields))


def _fill(space: pb.Space, message: pb.Observation, rows: Any, at: int | slice) -> None:
    if space.kind == "dict":
        for field in space.fields:
            _fill(field, message.fields.add(), rows[field.name], at)
    elif space.kind == "graph":
        _fill_graph(message.graph, rows[at])
    elif space.kind == "scalar":
        message.scalar = rows[at].item()
    else:
        setattr(message, _FIELDS[space.kind], rows[at].tobytes())


def _fill_graph(message: pb.Graph, graph: Any) -> None:
    keys = ["site_size", *(key for key, _ in _GRAPH.values())]
    if not isinstance(graph, Mapping) or not graph.keys() >= set(keys):
        raise InputError(f"a graph needs the arrays {sorted(keys)}, as burnish.Graph has them")
    message.SetInParent()
    for field, (key, dtype) in _GRAPH.items():
        setattr(message, field, numbers(graph[key], dtype, f"the graph's {key}").tobytes())
    message.node_text.extend(getattr(graph, "node_text", ()))
    if (sizes := numbers(graph["site_size"], "<i4", "the graph's site_size")).size:
        message.site_offsets = np.append(0, sizes.cumsum()).astype("<i4").tobytes()
        message.site_moves.extend(getattr(graph, "site_moves", ()) or [""] * sizes.size)
