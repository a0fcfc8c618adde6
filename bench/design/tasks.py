"""The design tables: their tasks, logs drawn from them, and the scores of proposals."""

import csv
import functools
import importlib
import json
import math
import random
import resource
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import debian
import made_up
from commands import Failed, UsageError
from lab import Lab

SHARED = debian.ROOT.parent / "shared"
PROPOSALS = 16

Row = dict[str, str]


@functools.cache
def scorer() -> Any:
    """score_design.py as a module, whose command knows only the published logs."""
    path = SHARED / "tools/score_design.py"
    if not path.is_file():
        raise UsageError(f"{path} is missing")
    sys.path.append(str(path.parent))
    return importlib.import_module(path.stem)


def read(path: Path) -> list[Row]:
    rows: list[Row] = scorer().read_csv(path)
    return rows


def write(path: Path, rows: Sequence[Mapping[str, object]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@dataclass(frozen=True)
class Outcome:
    """The best feasible objective over the optimum, or infinity, and how many proposals work."""

    score: float
    feasible: int


@dataclass(frozen=True)
class Task:
    manifest: Path
    name: str

    @functools.cached_property
    def entry(self) -> dict[str, Any]:
        return dict(json.loads(self.manifest.read_text())["tasks"][self.name])

    @functools.cached_property
    def table(self) -> dict[str, Any]:
        return dict(json.loads(self.manifest.read_text())["tables"][self.entry["table"]])

    @functools.cached_property
    def truth(self) -> Any:
        return scorer().load_task(self.manifest, self.name)

    @functools.cached_property
    def rows(self) -> list[Row]:
        rows, column = read(self.manifest.parent / self.table["file"]), self.table["context_column"]
        return [row for row in rows if not column or row[column] == self.entry["context"]]

    @property
    def parameters(self) -> list[str]:
        return list(self.table["parameters"])

    @property
    def candidates(self) -> Path | None:
        name = self.entry["candidates"]
        return self.manifest.parent / name if name else None

    def objective(self, row: Row) -> float:
        """Infinity stands for a failure."""
        value = scorer().objective_of(row, self.table["objective"], self.table["feasibility"])
        return math.inf if value is None else float(value)

    def published(self, seed: int) -> Path:
        """The log that lacks the best fifth. Seeds 1, 2 and 3 take the splits 1, 2 and 0."""
        splits = self.entry["train"]
        return self.manifest.parent / str(splits[seed % len(splits)]["file"])

    def draw(self, count: int, seed: int) -> list[Row]:
        """Rows at random, the best ones too. A smaller draw is the start of a larger one."""
        return random.Random(f"{self.name} {seed}").sample(self.rows, len(self.rows))[:count]

    def uniform(self, lab: Lab, seed: int) -> Path:
        """A log as long as the published one, without its hole."""
        count = len(read(self.published(seed)))
        return kept(lab, ("uniform", self.name, seed), self.draw(count, seed))

    def designs(self, rows: Sequence[Row]) -> list[Any]:
        return [scorer().design_of(row, self.parameters) for row in rows]

    def judge(self, proposals: Sequence[Any], logged: set[Any]) -> Outcome:
        result = scorer().score(self.truth, proposals, logged)
        return Outcome(result.score, result.feasible)

    def judge_file(self, proposals: Path, log: Sequence[Row]) -> Outcome:
        try:
            designs = scorer().read_proposals(self.truth, proposals)
        except scorer().InputError as error:
            raise Failed(str(error)) from error
        return self.judge(designs, set(self.designs(log)))

    def best_in(self, log: Sequence[Row]) -> float:
        return min(map(self.objective, log), default=math.inf) / float(self.truth.optimum)


def kept(lab: Lab, key: Sequence[object], rows: Sequence[Mapping[str, object]]) -> Path:
    """Writes a log once."""
    name = lab.keep(key, lambda folder: write(folder / "log.csv", rows).name)
    return lab.folder(*key) / str(name)


def manifest(lab: Lab) -> Path:
    """A quick run has made-up tables, so that it tells nothing about the real ones."""
    if lab.quick:
        lab.keep(["made-up tables"], lambda folder: made_up.tables(folder, write))
        return lab.folder("made-up tables") / "manifest.json"
    path = SHARED / "data/design/manifest.json"
    if not path.is_file():
        raise UsageError(f"{path} is missing")
    return path


@functools.cache
def tasks_of(path: Path) -> list[Task]:
    return [Task(path, name) for name in json.loads(path.read_text())["tasks"]]


def propose(lab: Lab, log: Path, *flags: object) -> dict[str, Any]:
    """The command's JSON, with "file", its proposals, and "cpu", its seconds on one thread."""
    words = ["design", log, *flags, "-o", "@proposals.csv"]

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def compute(folder: Path) -> dict[str, Any]:
        before = spent()
        return {**lab.run(folder, *words), "cpu": spent() - before}

    return {**lab.keep(words, compute), "file": lab.folder(*words) / "proposals.csv"}


def design(lab: Lab, task: Task, log: Path, seed: int, *flags: object) -> dict[str, Any]:
    """Runs burnish as a user would, who names the objective and leaves the rest to be inferred."""
    if task.candidates:
        flags = ("--candidates", task.candidates, *flags)
    return propose(lab, log, "--minimize", task.table["objective"], *flags, "--seed", seed)


def caption(lab: Lab) -> str:
    seeds = ", ".join(map(str, lab.seeds))
    return f"The best of {PROPOSALS} proposals over the optimum: the median of the seeds {seeds}."
