"""Observations and actions between the schema's messages and Python's values."""

from __future__ import annotations

import difflib
import math
import operator
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish._link import exception
from burnish._proto import burnish_pb2 as pb
from burnish.errors import ActionError, Error, UnsupportedError
from burnish.spaces import Graph

Action = int | tuple[int, int] | tuple[float, ...]
"""A checked action: an index, an index and a location, or the elements of a continuous one."""


class Spec:
    """What an environment offers. Spaces are the schema's messages."""

    def __init__(self, message: pb.Spec) -> None:
        self.message = message
        self.action = message.action
        self.observation = message.observation if message.observation.kind else None
        self.observations = {space.name: space for space in message.observations}
        self.reward = message.reward.name
        self.rewards = {reward.name: reward.help for reward in message.rewards}
        self.deterministic = message.deterministic
        self.forkable = message.forkable


class Step(NamedTuple):
    """What an environment shows after a reset or a step. Its arrays belong to the caller."""

    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    task: str
    no_effect: bool
    illegal: bool
    failure: str
    metrics: dict[str, float]
    legal: NDArray[np.bool_] | None
    locations: NDArray[np.int64] | None
    observed: list[Any]
    """The observations that the call asked for, unless there is an observe_error."""
    observe_error: Error | None


def step_of(spec: Spec, reply: pb.StepResponse, observe: Sequence[str] = ()) -> Step:
    """Decode a step."""
    mask, metrics = reply.mask, reply.metrics
    failed = bool(observe) and reply.HasField("observe_error")
    asked = zip(observe, reply.observations, strict=True) if observe and not failed else ()
    return Step(
        None if spec.observation is None else value_of(spec.observation, reply.observation),
        reply.reward,
        reply.terminated,
        reply.truncated,
        reply.task,
        reply.no_effect,
        reply.illegal,
        reply.failure,
        {name: metrics[name] for name in sorted(metrics)},
        np.frombuffer(mask.legal, np.bool_).copy() if mask.legal else None,
        _indices(mask.locations) if mask.locations else None,
        [value_of(spec.observations[name], value) for name, value in asked],
        exception(reply.observe_error) if failed else None,
    )


def value_of(space: pb.Space, message: pb.Observation) -> Any:
    """Decode an observation. Arrays are writable and share no memory."""
    shape = space.shape[:] or [-1]
    match space.kind:
        case "ints":
            return np.frombuffer(message.ints, "<i8").reshape(shape).copy()
        case "floats":
            return _floats(message.floats, *shape)
        case "scalar":
            return message.scalar
        case "discrete":
            return int.from_bytes(message.ints, "little", signed=True)
        case "bytes" if space.shape:
            return np.frombuffer(message.data, np.uint8).reshape(shape).copy()
        case "bytes":
            return message.data
        case "text":
            return message.text
        case "dict":
            fields = zip(space.fields, message.fields, strict=True)
            return {field.name: value_of(field, value) for field, value in fields}
        case "graph":
            return _graph_of(space.graph, message.graph)
    raise UnsupportedError(f"this version of burnish cannot read a space of kind {space.kind!r}")


def _floats(data: bytes, *shape: int) -> NDArray[np.float32]:
    return np.frombuffer(data, "<f4").reshape(shape).copy()


def _indices(data: bytes) -> NDArray[np.int64]:
    return np.frombuffer(data, "<i4").astype(np.int64)


def _graph_of(space: pb.GraphSpace, message: pb.Graph) -> Graph:
    node_type, edge_type = _indices(message.node_types), _indices(message.edge_types)
    graph = Graph(
        x=_floats(message.node_features, len(node_type), len(space.node_features)),
        node_type=node_type,
        edge_index=_indices(message.edge_index).reshape(2, len(edge_type)),
        edge_type=edge_type,
        edge_attr=_floats(message.edge_features, len(edge_type), len(space.edge_features)),
        graph_attr=_floats(message.globals, 1, len(space.globals)),
        site_action=_indices(message.site_actions).reshape(-1, 2),
        site_size=np.diff(_indices(message.site_offsets)),
        site_node_index=_indices(message.site_nodes),
    )
    graph.node_text, graph.site_moves = tuple(message.node_text), tuple(message.site_moves)
    return graph


def check_action(space: pb.Space, action: Any) -> Action:
    """Return an action in its plain form, or say why it is outside the space."""
    if space.kind == "floats":
        return _check_floats(space, action)
    if not space.locations:
        return _check_index(space, action)
    try:
        index, location = (action, 0) if isinstance(action, str) else action
    except (TypeError, ValueError):
        raise ActionError(
            f"the action {reprlib.repr(action)} is not a pair of a choice and a location"
        ) from None
    return _check_index(space, index), check_choice("location", location, space.locations)


def _check_index(space: pb.Space, index: Any) -> int:
    if not isinstance(index, str):
        return check_choice("action", index, space.n)
    labels = list(space.labels)
    if index in labels:
        return labels.index(index)
    near = "".join(f"; did you mean {x!r}?" for x in difflib.get_close_matches(index, labels, 1))
    raise ActionError(f"there is no action {reprlib.repr(index)}{near}")


def check_choice(what: str, value: Any, count: int) -> int:
    """Return value as an int, if it is a whole number below count."""
    try:
        # Policies often give an array of one element.
        choice = operator.index(value.item() if getattr(value, "shape", ()) == (1,) else value)
    except TypeError:
        choice = -1
    if not 0 <= choice < count:
        shown = reprlib.repr(value)
        raise ActionError(f"the {what} {shown} is not a whole number from 0 to {count - 1}")
    return choice


def _check_floats(space: pb.Space, action: Any) -> tuple[float, ...]:
    size = math.prod(space.shape)
    try:
        with np.errstate(over="ignore"):
            values: list[float] = np.asarray(action, np.float32).reshape(size).tolist()
    except (TypeError, ValueError, OverflowError):
        raise ActionError(f"the action {reprlib.repr(action)} is not {size} numbers") from None
    lows, highs = list(space.low) or [-math.inf], list(space.high) or [math.inf]
    for i, value in enumerate(values):
        low, high = lows[min(i, len(lows) - 1)], highs[min(i, len(highs) - 1)]
        if not (math.isfinite(value) and low <= value <= high):
            raise ActionError(f"element {i} of the action is {value:g}, not from {low} to {high}")
    return tuple(values)


def add_actions(request: pb.StepRequest, space: pb.Space, actions: Sequence[Any]) -> None:
    """Put checked actions into a request."""
    for action in actions:
        if isinstance(action, int):
            request.actions.add(index=action)
        elif space.kind == "floats":
            request.actions.add(floats=action)
        else:
            request.actions.add(index=action[0], location=action[1])
