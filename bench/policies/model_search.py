"""Runs searches on ONNX models through the searcher, and reads their curves."""

import functools
import json
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import debian
from commands import run
from lab import Lab

Outcome = dict[str, Any]
"""One method's search on one model, as the searcher prints it."""

NOISE = 0.02
"""Two estimates of one model's time differ by about this share."""


@functools.cache
def searcher(work: Path) -> Path:
    """It is built once for each folder of results, so that they all come from one version."""
    binary = work / "searcher"
    if not binary.exists():
        command = ["go", "build", "-o", str(binary), "./bench/policies/searcher"]
        run(command, debian.ROOT, {"CGO_ENABLED": "0"})
    return binary


def call(lab: Lab, home: Path, *words: object) -> Any:  # noqa: ANN401
    library = metadata.distribution("onnxruntime").locate_file("onnxruntime/capi")
    env = {"BURNISH_HOME": str(home), "BURNISH_ORT_LIB": str(library), "GOMAXPROCS": "1"}
    return json.loads(run([searcher(lab.work), *map(str, words)], env=env).stdout)


def best_by(outcome: Outcome, limit: float, axis: str = "evals") -> float:
    """The cost of the state that a search has after so many evaluations, or seconds."""
    return float([best["cost"] for best in outcome["bests"] if best[axis] <= limit][-1])


def reached(outcome: Outcome, goal: float) -> Outcome | None:
    """The first state that is within noise of the goal."""
    bests: Sequence[Outcome] = outcome["bests"]
    return next((best for best in bests if best["cost"] <= goal * (1 + NOISE)), None)
