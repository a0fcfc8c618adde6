"""The outcome of an episode, and CSV files of such outcomes."""

import csv
import io
import itertools
import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from compiler_gym._record import Record

_COLUMNS = ("benchmark", "reward", "walltime", "commandline")
_REWARD_TOLERANCE = 1e-5


@dataclass(eq=False, kw_only=True)
class CompilerEnvState(Record):
    """What repeats an episode. Equality ignores the time, and a reward that one side lacks."""

    benchmark: str
    commandline: str
    walltime: float
    reward: float | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "benchmark":
            value = str(value)
        elif name in ("reward", "walltime") and value is not None:
            value = float(value)
            if name == "walltime" and value < 0:
                raise ValueError(f"the walltime is {value}, but a duration is at least 0")
        super().__setattr__(name, value)

    @property
    def has_reward(self) -> bool:
        return self.reward is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CompilerEnvState):
            return NotImplemented
        if (self.benchmark, self.commandline) != (other.benchmark, other.commandline):
            return False
        if self.reward is None or other.reward is None:
            return True
        return math.isclose(self.reward, other.reward, rel_tol=0, abs_tol=_REWARD_TOLERANCE)


class CompilerEnvStateWriter:
    """Writes states as CSV. Leaving a `with` block closes the file."""

    def __init__(self, f: TextIO, header: bool = True) -> None:
        self.f = f
        self.header = header

    def write_state(self, state: CompilerEnvState, flush: bool = False) -> None:
        rows = [_COLUMNS] if self.header else []
        csv.writer(self.f, lineterminator="\n").writerows(
            [*rows, [getattr(state, column) for column in _COLUMNS]]
        )
        self.header = False
        if flush:
            self.f.flush()

    def __enter__(self) -> "CompilerEnvStateWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.f.close()


class CompilerEnvStateReader:
    """Yields a CSV file's states. A header is optional, and may reorder or add columns."""

    def __init__(self, f: TextIO) -> None:
        self.f = f

    def __iter__(self) -> Iterator[CompilerEnvState]:
        columns = list(_COLUMNS)
        lines = iter(self.f)
        first = next(lines, "").removeprefix("\ufeff")  # as spreadsheets begin a file
        delimiter = max(",;\t", key=first.count)
        rows = csv.reader(itertools.chain([first], lines), delimiter=delimiter)
        try:
            for row in rows:
                names = [cell.strip().lower() for cell in row]
                if set(_COLUMNS) <= set(names):
                    columns = names
                elif any(names):
                    yield _state_of(columns, row)
        except (ValueError, csv.Error) as error:
            place = f"{getattr(self.f, 'name', 'CSV')}:{rows.line_num}"
            raise ValueError(f"{place}: {error}") from None

    def __enter__(self) -> "CompilerEnvStateReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.f.close()

    @staticmethod
    def read_paths(paths: Iterable[str | PathLike[str]]) -> Iterator[CompilerEnvState]:
        """Yields the states of files, of http(s) URLs, and of the standard input for "-"."""
        for path in paths:
            if path == "-":
                yield from CompilerEnvStateReader(sys.stdin)
            elif str(path).startswith(("http://", "https://")):
                yield from CompilerEnvStateReader(io.StringIO(_fetch(str(path))))
            else:
                with Path(path).open(encoding="utf-8", newline="") as f:
                    yield from CompilerEnvStateReader(f)


def _state_of(columns: list[str], row: list[str]) -> CompilerEnvState:
    if len(row) != len(columns):
        raise ValueError(f"the row has {len(row)} cells; it needs {', '.join(columns)}")
    cells = {column: cell.strip() for column, cell in zip(columns, row, strict=True)}
    if not (cells["benchmark"] and cells["commandline"]):
        raise ValueError("the row is no state, since it lacks a benchmark or a commandline")
    return CompilerEnvState(
        benchmark=cells["benchmark"],
        commandline=cells["commandline"],
        walltime=float(cells["walltime"] or 0),
        reward=float(cells["reward"]) if cells["reward"] else None,
    )


def _fetch(url: str) -> str:
    import requests  # slow to import, and seldom needed

    response = requests.get(url, timeout=60)
    if response.status_code != requests.codes.ok:
        raise requests.exceptions.InvalidURL(f"{url}: the host answers {response.status_code}")
    return str(response.text)
