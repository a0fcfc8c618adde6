"""A session in Gymnasium's terms: spaces, actions, masks, infos and pictures."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from burnish._proto import burnish_pb2 as pb
from burnish._session import Session
from burnish._values import Spec, Step, check_choice
from burnish.errors import OptionError, UnsupportedError
from burnish.spaces import BytesSpace, GraphSpace, TextSpace

_UNBOUNDED = float(np.finfo(np.float32).max)


def gymnasium_space(space: pb.Space | None) -> spaces.Space[Any]:
    """Return the Gymnasium space of the values that `observation` gives."""
    if space is None:
        return spaces.Discrete(1)
    match space.kind:
        case "discrete" if space.locations:
            return spaces.MultiDiscrete([space.n, space.locations])
        case "discrete":
            return spaces.Discrete(space.n)
        case "scalar":
            return _box(space, (1,), np.float64)
        case "floats" | "ints":
            dtype = np.float32 if space.kind == "floats" else np.int64
            box = _box(space, tuple(space.shape), dtype)
            return box if space.shape else spaces.Sequence(box, stack=True)
        case "bytes":
            return _box(space, tuple(space.shape), np.uint8) if space.shape else BytesSpace()
        case "text":
            return TextSpace()
        case "dict":
            return spaces.Dict([(field.name, gymnasium_space(field)) for field in space.fields])
        case "graph":
            g = space.graph
            return GraphSpace(
                g.node_types, g.node_features, g.edge_types, g.edge_features, g.globals
            )
    raise UnsupportedError(f"this version of burnish cannot read a space of kind {space.kind!r}")


def _box(space: pb.Space, shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    # Box.sample draws integers through float64, which holds them exactly up to 2^53.
    widest = {np.uint8: (0, 255), np.int64: (-(2**53), 2**53)}.get(dtype, (-np.inf, np.inf))

    def bound(given: Any, none: float) -> NDArray[Any]:
        values = np.array(given or [none], np.float64)
        values[np.abs(values) >= _UNBOUNDED] = none
        return np.resize(values.clip(*widest), shape).astype(dtype)

    return spaces.Box(bound(space.low, widest[0]), bound(space.high, widest[1]), shape, dtype)


def _wrap_scalars(value: Any) -> Any:
    if isinstance(value, float):
        return np.array([value])
    if type(value) is dict:
        return {name: _wrap_scalars(field) for name, field in value.items()}
    return value


def observation(step: Step) -> Any:
    """Return a step's observation. A scalar is an array of one, as learners expect."""
    return 0 if step.observation is None else _wrap_scalars(step.observation)


class Actions:
    """The numbering of actions. It is plain data, so that an environment can be pickled."""

    def __init__(self, space: pb.Space, flat: bool) -> None:
        self.count = space.n
        self.locations = space.locations
        self.flat = flat and self.locations > 0
        self._all_legal = np.ones(self.count, np.int8)

    def space(self, spec: Spec) -> spaces.Space[Any]:
        """Return the Gymnasium space."""
        if self.flat:
            return spaces.Discrete(self.count * self.locations)
        return gymnasium_space(spec.action)

    def unflatten(self, action: Any) -> Any:
        """Return an action as a session takes it."""
        if not self.flat or isinstance(action, str):
            return action
        return divmod(check_choice("action", action, self.count * self.locations), self.locations)

    def _places(self, mask: pb.Mask) -> NDArray[np.int64]:
        """Count the legal locations of each choice. Without locations, a legal one has one."""
        if not self.count:
            raise UnsupportedError("continuous actions have no mask")
        places = np.full(self.count, max(self.locations, 1), np.int64)
        if mask.locations:
            places[:] = np.frombuffer(mask.locations, "<i4")
        if mask.legal:
            places *= np.frombuffer(mask.legal, np.bool_)
        return places

    def masks(self, mask: pb.Mask) -> NDArray[np.bool_]:
        """Return a mask in the form of sb3-contrib."""
        places = self._places(mask)
        if self.flat:
            return (np.arange(self.locations) < places[:, None]).ravel()
        return np.concatenate([places > 0, np.arange(self.locations) < places.max()])

    def sample(self, mask: pb.Mask, random: np.random.Generator) -> Any:
        """Draw a legal choice, and then one of its locations."""
        places = self._places(mask)
        legal = np.flatnonzero(places)
        index = int(legal[random.integers(len(legal))]) if len(legal) else 0
        if not self.locations:
            return index
        location = int(random.integers(max(places[index], 1)))
        return index * self.locations + location if self.flat else np.array([index, location])

    def info(self, step: Step) -> dict[str, Any]:
        """Return a step's info. Every step of an environment has the same keys."""
        info: dict[str, Any] = {
            "task": step.task,
            "no_effect": step.no_effect,
            "illegal": step.illegal,
            "failure": step.failure,
            "metrics": step.metrics,
        }
        if not self.count:
            return info
        legal = self._all_legal.copy() if step.legal is None else step.legal.view(np.int8)
        if self.locations:
            places = self.locations if step.locations is None else step.locations
            info["locations"] = legal.astype(np.int64) * places
        if self.flat:
            legal = (np.arange(self.locations) < info["locations"][:, None]).ravel().view(np.int8)
        info["action_mask"] = legal
        return info


def task_of(options: dict[str, Any] | None, *others: str) -> Any:
    """Return the task among a reset's options."""
    for key in options or ():
        if key != "task" and key not in others:
            raise OptionError(f"reset has no option {key!r}; name a benchmark or model with 'task'")
    return (options or {}).get("task")


def render_modes(spec: Spec, mode: str | None) -> list[str]:
    """List an environment's render modes, and check mode."""
    modes = ["ansi", "human"]
    if spec.observation and spec.observation.kind == "bytes" and len(spec.observation.shape) == 3:
        modes.append("rgb_array")
    # Stable-Baselines3 asks every environment for rgb_array, so only render may refuse that.
    if mode not in (None, "rgb_array", *modes):
        raise OptionError(f"render_mode={mode!r}: give one of {', '.join(modes)}")
    return modes


def render(session: Session, mode: str | None) -> Any:
    """Draw the current state."""
    if mode is None:
        return None
    session.running()
    step = session.last
    assert step is not None
    if mode == "rgb_array":
        if mode not in render_modes(session.spec, None):
            raise UnsupportedError(f"{session.name} has no picture; use render_mode='ansi'")
        return _colours(step.observation)
    text = _text(session, step)
    if mode == "ansi":
        return text
    print(text)
    return None


def _colours(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Give each channel a colour: grey for one, and otherwise hues round the circle."""
    channels = image.shape[2]
    angles = 2 * np.pi * (np.arange(channels)[:, None] / channels - np.arange(3) / 3)
    palette = (2 * np.cos(angles) + 1).clip(0, 1) if channels > 1 else np.ones((1, 3))
    picture: NDArray[np.uint8] = (image @ palette).round().clip(0, 255).astype(np.uint8)
    return picture


def _text(session: Session, step: Step) -> str:
    for name, space in session.spec.observations.items():
        if space.kind == "text":
            return str(session.observe(name))
    lines = [step.task, *(f"{name}: {value:g}" for name, value in step.metrics.items())]
    value, shown = step.observation, session.spec.observation
    if shown and isinstance(value, np.ndarray) and len(shown.labels) == value.size:
        lines += [f"{label}: {x:g}" for label, x in zip(shown.labels, value.flat, strict=True)]
    elif isinstance(value, np.ndarray) and value.ndim == 3:
        lines += [
            "".join(" .:o#"[x] * 2 for x in row)
            for row in (value.max(2) / 255 * 4 + 0.99).astype(int)
        ]
    elif value is not None:
        lines.append(str(value))
    return "\n".join(lines)
