"""Gymnasium environments behind the messages that protocol.go describes."""

from __future__ import annotations

import ast
import json
import random
import struct
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Writer = Callable[[Any], bytes]
Reader = Callable[[Iterator[float]], Any]

WIDEST_INFO = 256  # as for the infos of a Minari dataset
NUMBERS = (float, int, np.floating, np.integer, np.bool_)
REQUEST = struct.Struct("<cI")
STEP = struct.Struct("<cd??III")
COUNT = struct.Struct("<q")


class MisfitError(Exception):
    """The environment gave something that burnish cannot take."""


def parts(space: Any) -> list[tuple[Any, spaces.Space[Any]]]:
    """List the subspaces of a Dict or Tuple with their keys, in the order of the fields in Go."""
    if isinstance(space, spaces.Tuple):
        return list(enumerate(space.spaces))
    return sorted(space.spaces.items(), key=lambda item: str(item[0]))


def describe(space: spaces.Space[Any]) -> dict[str, Any]:
    """Spell a space as the metadata of a Minari dataset does."""
    if isinstance(space, spaces.Box):
        bounds = {"low": space.low.tolist(), "high": space.high.tolist()}
        return {"type": "Box", "dtype": str(space.dtype), "shape": space.shape, **bounds}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        start = np.asarray(getattr(space, "start", 0))
        return {"type": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "n": [int(n) for n in space.shape]}
    if isinstance(space, spaces.Text):
        return {"type": "Text"}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "subspaces": [describe(part) for _, part in parts(space)]}
    if isinstance(space, spaces.Dict):
        return {
            "type": "Dict",
            "subspaces": {str(key): describe(part) for key, part in parts(space)},
        }
    raise MisfitError(
        f"it has a space of type {type(space).__name__}, which burnish cannot take; "
        "register it with a wrapper that gives a Box, Discrete, MultiDiscrete, MultiBinary, "
        "Dict or Tuple"
    )


def writer(space: spaces.Space[Any], name: str) -> Writer:
    """Make the function that turns an observation into bytes."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        writers = [(key, writer(part, f"{name}[{key!r}]")) for key, part in parts(space)]

        def write_parts(value: Any) -> bytes:
            try:
                return b"".join([write(value[key]) for key, write in writers])
            except (LookupError, TypeError):
                raise MisfitError(
                    f"{name} lacks some of the keys {[key for key, _ in writers]}"
                ) from None

        return write_parts
    if isinstance(space, spaces.Text):
        return lambda value: COUNT.pack(len(text := str(value).encode(errors="replace"))) + text

    shape, wire = space.shape or (), "<i8"
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        wire = "<f4" if shape else "<f8"
    elif isinstance(space, spaces.Box) and space.dtype == np.uint8:
        wire = "u1"
    dtype, squeezed = np.dtype(wire), tuple(n for n in shape if n != 1)
    start = int(space.start) if isinstance(space, spaces.Discrete) else 0

    def write_array(value: Any) -> bytes:
        try:
            array = np.asarray(value, dtype)
        except (TypeError, ValueError, OverflowError):
            raise MisfitError(f"{name} is {value!r:.80}, and its space is {space!r:.80}") from None
        if array.shape != shape and array.squeeze().shape != squeezed:
            raise MisfitError(f"{name} has the shape {array.shape}, and its space {shape}")
        return (array - start if start else array).tobytes()

    return write_array


def reader(space: spaces.Space[Any]) -> Reader:
    """Make the function that builds an action from its numbers."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        readers = [(key, reader(part)) for key, part in parts(space)]
        if isinstance(space, spaces.Tuple):
            return lambda numbers: tuple(read(numbers) for _, read in readers)
        return lambda numbers: {key: read(numbers) for key, read in readers}
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda numbers: int(next(numbers)) + start

    shape, dtype = space.shape or (), np.dtype(space.dtype)
    size = int(np.prod(shape))
    if isinstance(space, spaces.Box) and dtype != np.float32:
        # The float32 that is nearest to a bound may lie beyond it.
        low, high = space.low, space.high

        def read_box(numbers: Iterator[float]) -> Any:
            array = np.fromiter(islice(numbers, size), np.float64, size).reshape(shape)
            return np.asarray(
                np.clip(array if dtype.kind == "f" else array.round(), low, high), dtype
            )

        return read_box
    return lambda numbers: np.fromiter(islice(numbers, size), dtype, size).reshape(shape)


def gather(info: Mapping[Any, Any], prefix: str, metrics: dict[str, Any]) -> None:
    for key, value in info.items():
        name = f"{prefix}{key}"
        if isinstance(value, NUMBERS):
            metrics[name] = value
        elif isinstance(value, np.ndarray):
            if value.dtype.kind in "fiub" and value.size <= WIDEST_INFO and name != "action_mask":
                for i, element in enumerate(value.ravel().tolist()):
                    metrics[name if value.size == 1 else f"{name}[{i}]"] = element
        elif isinstance(value, Mapping):
            gather(value, name + ".", metrics)


def literal(text: str) -> Any:
    """Read an option's value as JSON or as Python, and else leave it as text."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError):
            pass
    return text


class Instance:
    def __init__(self, name: str, arguments: dict[str, str], masked: bool) -> None:
        if ":" in name and (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)  # last, so that no file there hides a package
        keywords = {key: literal(text) for key, text in arguments.items()}
        keywords.setdefault("disable_env_checker", True)  # nobody would see its warnings
        self.env = env = gymnasium.make(name, **keywords)
        self.description = {
            "observation": describe(env.observation_space),
            "action": describe(env.action_space),
            "deterministic": not (env.spec and env.spec.nondeterministic),
        }
        self.write = writer(env.observation_space, "the observation")
        self.read = reader(env.action_space)
        self.masked = masked
        self.ask_mask: Callable[[], Any] | None = None
        try:
            method = env.get_wrapper_attr("action_masks")
            self.ask_mask = method if callable(method) else None
        except AttributeError:
            pass
        self.names: list[str] | None = None

    def reset(self, seed: int) -> bytes:
        short = seed
        if seed >= 1 << 31:
            short = int(np.random.SeedSequence(seed).generate_state(1)[0]) >> 1
        # Many environments draw from the global generators, whatever Gymnasium advises.
        random.seed(seed)
        np.random.seed(short)  # noqa: NPY002
        try:
            result = self.env.reset(seed=seed)
        except (ValueError, OverflowError, TypeError):
            if seed == short:
                raise
            result = self.env.reset(seed=short)  # it may hand the seed to code that takes 32 bits
        if not isinstance(result, tuple) or len(result) != 2:
            raise MisfitError("reset must return the observation and the info")
        self.names = None
        return self.show(result[0], 0.0, False, False, result[1])

    def step(self, numbers: bytes) -> bytes:
        result = self.env.step(self.read(iter(struct.unpack(f"<{len(numbers) // 8}d", numbers))))
        if not isinstance(result, tuple) or len(result) != 5:
            raise MisfitError(
                "step must return the observation, the reward, terminated, truncated and the info"
            )
        return self.show(*result)

    def mask(self, info: Mapping[Any, Any]) -> bytes:
        mask = info.get("action_mask")
        if mask is None and self.ask_mask:
            mask = self.ask_mask()
        if mask is None:
            return b""
        if isinstance(mask, Mapping):
            mask = tuple(mask[key] for key in sorted(mask, key=str))
        masks = mask if isinstance(mask, tuple) else (mask,)
        return b"".join(np.asarray(part, bool).tobytes() for part in masks)

    def show(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any
    ) -> bytes:
        try:
            reward = float(reward if isinstance(reward, NUMBERS) else np.asarray(reward).item())
        except (TypeError, ValueError):
            raise MisfitError(f"the reward is {reward!r:.80}, and must be one number") from None
        metrics: dict[str, Any] = {}
        if info and isinstance(info, Mapping):
            gather(info, "", metrics)
        else:
            info = {}
        mask, names = self.mask(info) if self.masked else b"", b""
        values, shown = struct.pack(f"<{len(metrics)}d", *metrics.values()), self.write(observation)
        if list(metrics) != self.names:
            self.names = list(metrics)
            names = json.dumps(self.names).encode()
        head = STEP.pack(b"=", reward, terminated, truncated, len(mask), len(names), len(values))
        return b"".join((head, mask, names, values, shown))


instances: dict[int, Instance] = {}


def answer(request: bytes) -> bytes:
    verb, slot = REQUEST.unpack_from(request)
    body = request[REQUEST.size :]
    if verb == b"m":
        instances[slot] = Instance(**json.loads(body))
        return b"=" + json.dumps(instances[slot].description).encode()
    if slot not in instances:
        return b"?"
    if verb == b"s":
        return instances[slot].step(body)
    if verb == b"r":
        return instances[slot].reset(int.from_bytes(body, "little"))
    instances.pop(slot).env.close()
    return b"="
