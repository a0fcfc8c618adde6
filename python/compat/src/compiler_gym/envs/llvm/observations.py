"""CompilerGym's spaces and types for the observations that the server computes."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from compiler_gym import spaces
from compiler_gym.envs.llvm.llvm_rewards import COSTS
from compiler_gym.views import ObservationSpaceSpec

_COSTS = [
    (name, platform_dependent)
    for cost, stem, platform_dependent in COSTS
    for name in (cost, f"{stem}O0", f"{stem}O3", f"{stem}Oz")
]

# The server's name for the raw value of each ObservationSpaceSpec.index.
SOURCES = (
    *("Ir", "IrSha1", "Bitcode", "Autophase", "InstCount", "ProgramlJson"),
    *("IsBuildable", "IsRunnable", "Buildtime", "Runtime"),
    *(name for name, _ in _COSTS),
)

_MOST = int(np.iinfo(np.int64).max)
_ANY_SIZE = (0, _MOST)


def llvm_observations(labels: Mapping[str, Sequence[str]]) -> list[ObservationSpaceSpec]:
    """`labels` has the names of the features of Autophase and InstCount."""
    return [*_ir(), *_features(labels), *_graphs(), *_measures()]


def _spec(
    space: Any,
    translate: Callable[[Any], Any],
    default: Any,
    source: str = "",
    *,
    deterministic: bool = True,
    platform_dependent: bool = False,
) -> ObservationSpaceSpec:
    index = SOURCES.index(source or space.name)
    return ObservationSpaceSpec(
        space.name, index, space, translate, str, deterministic, platform_dependent, default
    )


def _ir() -> list[ObservationSpaceSpec]:
    path = spaces.Sequence("BitcodeFile", (0, 4096), str)
    return [
        _spec(spaces.Sequence("Ir", _ANY_SIZE, str), str, ""),
        _spec(spaces.Sequence("IrSha1", (40, 40), str), str, ""),
        _spec(spaces.Sequence("Bitcode", _ANY_SIZE, np.int8), _signed, _signed(b"")),
        _spec(path, _new_file, "", "Bitcode", deterministic=False),
    ]


def _signed(data: bytes) -> Any:
    return np.frombuffer(bytearray(data), np.int8)


def _new_file(bitcode: bytes) -> str:
    """The caller deletes the file."""
    descriptor, path = tempfile.mkstemp(".bc", "module-")
    with os.fdopen(descriptor, "wb") as file:
        file.write(bitcode)
    return path


def _features(labels: Mapping[str, Sequence[str]]) -> list[ObservationSpaceSpec]:
    def counts(name: str) -> ObservationSpaceSpec:
        shape = (len(labels[name]),)
        box = spaces.Box(np.zeros(shape, np.int64), np.full(shape, _MOST), name, dtype=np.int64)
        return _spec(box, lambda raw: np.array(raw, np.int64), np.zeros(shape, np.int64))

    autophase, instructions = counts("Autophase"), counts("InstCount")
    opcodes = labels["InstCount"]
    shares = instructions.make_derived_space(
        "InstCountNorm",
        lambda n: (n[1:] / (n[0] or 1)).astype(np.float32),
        spaces.Box(0, 1, "InstCountNorm", (len(opcodes) - 1,)),
    )
    return [
        *(autophase, _by_name(autophase, list(labels["Autophase"]), int)),
        *(instructions, _by_name(instructions, [f"{op}Count" for op in opcodes], int)),
        *(shares, _by_name(shares, [f"{op}Density" for op in opcodes[1:]], float)),
    ]


def _by_name(vector: ObservationSpaceSpec, keys: list[str], kind: type) -> ObservationSpaceSpec:
    name = f"{vector.id}Dict"
    space = spaces.Dict({key: spaces.Scalar(key, 0, None, kind) for key in keys}, name)
    return vector.make_derived_space(
        name, lambda v: dict(zip(keys, v.tolist(), strict=True)), space
    )


def _graphs() -> list[ObservationSpaceSpec]:
    graph = spaces.Sequence("Programl", _ANY_SIZE, str, "json://networkx/MultiDiGraph")
    node_link = spaces.Sequence("ProgramlJson", _ANY_SIZE, str, "json://")
    # The default is no graph, since an empty one would import networkx with every environment.
    return [_spec(graph, _multigraph, None, "ProgramlJson"), _spec(node_link, json.loads, {})]


def _multigraph(text: str) -> Any:
    import networkx

    # networkx's own reader of this form has changed its keys and arguments between releases.
    data = json.loads(text)
    graph = networkx.MultiDiGraph(**data["graph"])
    graph.add_nodes_from((node.pop("id"), node) for node in data["nodes"])
    graph.add_edges_from((e.pop("source"), e.pop("target"), e.pop("key"), e) for e in data["links"])
    return graph


def _measures() -> list[ObservationSpaceSpec]:
    specs = [
        _spec(spaces.Scalar(name, 0, _MOST, np.int64), int, 0, platform_dependent=dependent)
        for name, dependent in _COSTS
    ]
    for name in "IsBuildable", "IsRunnable":
        specs.append(_spec(spaces.Scalar(name, 0, 1, np.int64), int, 0, platform_dependent=True))
    for name in "Buildtime", "Runtime":
        space = spaces.Sequence(name, _ANY_SIZE, np.float64)
        specs.append(
            _spec(space, _seconds, np.zeros(0), deterministic=False, platform_dependent=True)
        )
    return specs


def _seconds(times: Sequence[float]) -> Any:
    return np.array(times, np.float64) if len(times) else None
