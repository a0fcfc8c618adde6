"""`design`: the designs most worth trying next, from a table of old ones."""

from __future__ import annotations

import contextlib
import csv
import html
import io
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from burnish import _command
from burnish._command import Follow, StrPath
from burnish.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def design(
    log: pd.DataFrame | StrPath | Sequence[pd.DataFrame | StrPath],
    *,
    minimize: Hashable | None = None,
    maximize: Hashable | None = None,
    n: int = 16,
    limits: Iterable[str] | str = (),
    candidates: pd.DataFrame | StrPath | None = None,
    context: Mapping[str, object] | Iterable[str] | str = (),
    features: pd.DataFrame | StrPath | None = None,
    params: Iterable[Hashable] | str | None = None,
    ignore: Iterable[Hashable] | str = (),
    values: Mapping[str, Iterable[object]] | None = None,
    feasible: str | None = None,
    failed: object = (),
    decimal: Literal["point", "comma"] | None = None,
    method: Literal["ensemble", "prime"] | None = None,
    seed: int = 0,
    output: StrPath | None = None,
    report: StrPath | None = None,
    progress: Follow = None,
    # for PRIME
    alpha: Iterable[float] | float = (),
    beta: Iterable[float] | float = (),
    steps: int | None = None,
    thesis: bool = False,
) -> pd.DataFrame:
    """Does what `burnish design` does, to a DataFrame, a file or a list of them.

    Returns a DataFrame with a row for each proposal: the parameters, with the log's own labels
    and dtypes, then the prediction, its range and `chance_feasible`. Its `attrs["summary"]` says
    what was inferred, and `attrs["evidence"]` is the command's JSON. Each guess that should be
    checked, and a model that ranks no better than chance, is also a warning.

    The keywords are the command's flags. `context` maps a column to a value, to a list of them
    for one design that serves several, or to None for all. `values` maps a parameter to all that
    it may take. The log is never changed. A bad table or option raises InputError.
    """
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("burnish.design returns a DataFrame; pip install pandas") from error

    logs = list(log) if isinstance(log, list | tuple) else [log]
    with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
        tables = _Tables(folder)
        paths = [tables.path(one, "the log") for one in logs]
        only_frames = all(isinstance(one, pd.DataFrame) for one in logs)
        contexts, named = _contexts(context), None if params is None else _names(params)
        listed = {_name(label): list(items) for label, items in (values or {}).items()}
        objective = _name(maximize if minimize is None else minimize)
        others = {
            *_names(ignore),
            *(text.partition("=")[0] for text in [*contexts, feasible or ""]),
        }
        for name, categories in tables.orders(named, objective).items():
            if name not in others:
                listed.setdefault(name, categories)
        command = _command.flags(
            minimize=None if minimize is None else objective,
            maximize=None if maximize is None else _name(maximize),
            count=n,
            limit=limits,
            candidates=None if candidates is None else tables.path(candidates, "the candidates"),
            context=contexts,
            features=None if features is None else tables.path(features, "the features"),
            params=None if named is None else _joined(named),
            ignore=_joined(_names(ignore)) or None,
            values=[f"{name}={_joined(map(_text, items))}" for name, items in listed.items()],
            feasible=feasible,
            failed=failed,
            decimal=decimal or ("point" if only_frames else None),
            method=method,
            seed=seed,
            output=output,
            report=report,
            alpha=alpha,
            beta=beta,
            steps=steps,
            thesis=thesis or None,
        )
        try:
            reply = _command.run(["design", *command], paths, progress)
        except InputError as error:
            raise InputError(tables.reworded(str(error))) from None

    if report is not None and tables.files and (page := Path(report)).is_file():
        text = tables.reworded(page.read_text(encoding="utf-8"), html.escape)
        page.write_text(text, encoding="utf-8")
    evidence = reply.evidence
    header, *rows = evidence["table"]
    inputs = {p["name"]: p.get("numbers", {}) for p in evidence["parameters"]}
    inputs.update({name: {} for name in evidence.get("contexts", {}).get("columns", ())})
    columns = {}
    for name, *cells in zip(header, *rows, strict=True):
        if name in inputs:
            columns[tables.labels.get(name, name)] = tables.restored(name, cells, inputs[name])
        else:
            columns[name] = pd.Series([float(cell) for cell in cells], dtype=float)
    proposals = pd.DataFrame(columns)
    evidence["log"]["paths"] = [tables.reworded(path) for path in evidence["log"]["paths"]]
    evidence["notes"] = [tables.reworded(text) for text in evidence["notes"]]
    proposals.attrs.update(summary=tables.reworded(reply.summary), evidence=evidence)
    if _command.draws(progress):
        print(proposals.attrs["summary"], file=sys.stderr)
    for text in evidence["notes"] + evidence["warnings"]:
        warnings.warn(text, stacklevel=2)
    return proposals


class _Tables:
    """Writes DataFrames as files, and remembers what each name and cell stood for."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.labels: dict[str, Hashable] = {}
        self.dtypes: dict[str, Any] = {}
        self.values: dict[str, dict[str, object]] = {}
        # For each file, what to call it and the index label on each of its lines.
        self.files: dict[str, tuple[str, dict[int, Hashable]]] = {}

    def path(self, table: pd.DataFrame | StrPath, what: str) -> str:
        import pandas as pd

        if isinstance(table, str | os.PathLike):
            return _command.text(table)
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"{what} must be a pandas DataFrame or a path, and not {type(table).__name__}; "
                "convert it with pandas.DataFrame(...) or its to_pandas()"
            )
        # A named index holds columns, as groupby leaves them.
        levels = [name for name in table.index.names if name is not None and name not in table]
        columns = [(name, table.index.get_level_values(name)) for name in levels]
        names, texts = [], []
        for label, column in [*columns, *table.items()]:
            name, cells = _name(label), list(column.array)
            names.append(name)
            texts.append([_text(cell) for cell in cells])
            self.labels.setdefault(name, label)
            self.dtypes.setdefault(name, column.dtype)
            own = dict(zip(texts[-1], cells, strict=True))
            self.values[name] = own | self.values.get(name, {})

        path = Path(self.folder, what.split()[-1] + "-" * len(self.files) + ".csv")
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerows([names, *zip(*texts, strict=True)])
        self.files[str(path)] = what, dict(enumerate(table.index, start=2))
        return str(path)

    def orders(self, params: list[str] | None, objective: str) -> dict[str, list[object]]:
        """The categories of the ordered Categoricals that are named, or precede the objective."""
        names = list(self.dtypes)
        if params is None:
            params = names[: names.index(objective)] if objective in names else []
        return {
            name: list(dtype.categories)
            for name, dtype in self.dtypes.items()
            if name in params and getattr(dtype, "ordered", False)
        }

    def reworded(self, message: str, escape: Callable[[str], str] = str) -> str:
        """Names the tables, and their rows by index label, in place of files and lines."""
        for path, (what, labels) in self.files.items():
            file = re.escape(path)
            rows = re.finditer(rf"{file}: row (\d+)|row (\d+) of {file}", message)
            for match in reversed(list(rows)):
                group = match.lastindex or 0
                label = escape(str(labels.get(int(match[group]), match[group])))
                message = f"{message[: match.start(group)]}{label}{message[match.end(group) :]}"
            message = message.replace(path, what)
        return message

    def restored(self, name: str, cells: list[str], numbers: dict[str, float]) -> pd.Series:
        """Makes a column of the values that the cells were written for."""
        import pandas as pd

        known, dtype = self.values.get(name, {}), self.dtypes.get(name)
        read = {cell: _value(cell, numbers.get(cell)) for cell in cells}
        if any(isinstance(v, str) for v in (known or read).values()):
            read = {cell: cell or None for cell in cells}
        items = [known.get(cell, read[cell]) for cell in cells]
        if isinstance(dtype, pd.CategoricalDtype):
            new = [v for v in dict.fromkeys(items) if _text(v) and v not in dtype.categories]
            if new:
                dtype = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered)
        # A value from the candidates may not fit: 2.5 among integers, or 300 in a byte.
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            column = pd.Series(items, dtype=dtype)
            if column.dtype.kind not in "iub" or column.isna().any() or list(column) == items:
                return column
        return pd.Series(items)


def _name(label: object) -> str:
    """Joins the levels of a MultiIndex, as Optuna does."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(str(part) for part in parts if part != "").strip()


def _names(labels: Iterable[Hashable] | str) -> list[str]:
    return labels.split(",") if isinstance(labels, str) else [_name(label) for label in labels]


def _joined(texts: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(texts)
    return line.getvalue().removesuffix("\r\n")


def _text(value: object) -> str:
    pandas = sys.modules["pandas"]
    if pandas.isna(value) is True:
        return ""
    if isinstance(value, pandas.Timedelta):
        return f"{value.total_seconds()} s"
    return " ".join(str(value).strip().splitlines())


def _value(cell: str, number: float | None) -> object:
    """Reads a cell that no DataFrame had. Only the command knows what 1.024 is in its file."""
    if number is not None and re.fullmatch(r"[-+]?\d[\d.,'\s]*", cell):
        return number
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(cell)
    return {"": None, "true": True, "false": False}.get(cell.lower(), cell)


def _contexts(context: Mapping[str, object] | Iterable[str] | str) -> list[str]:
    if not isinstance(context, Mapping):
        return [context] if isinstance(context, str) else list(context)
    texts = []
    for name, value in context.items():
        for one in value if isinstance(value, Iterable) and not isinstance(value, str) else [value]:
            texts.append(_name(name) if one is None else f"{_name(name)}={_text(one)}")
    return texts
