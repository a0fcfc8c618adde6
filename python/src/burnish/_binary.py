"""Finds the `burnish` binary, which the wheel installs among the environment's scripts."""

from __future__ import annotations

import csv
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from burnish._system import BINARY
from burnish.errors import Error, InputError

_SITE = Path(__file__).absolute().parent.parent


def path() -> str:
    """Returns the absolute path of BURNISH_BINARY if that is set, and otherwise of our own."""
    if named := os.environ.get("BURNISH_BINARY"):
        file = Path(named).expanduser().absolute()
        if not _runnable(file):
            raise InputError(
                f"BURNISH_BINARY is {named!r}, which is no executable file; "
                "name the burnish binary, or unset the variable"
            )
        return str(file)
    for file in _places():
        if _runnable(file):
            return os.path.normpath(file)
    raise Error(
        f"the burnish binary that belongs to {_SITE / 'burnish'} is missing; install the package "
        "again, run `make build` in a checkout, or name a binary in BURNISH_BINARY"
    )


def environment() -> dict[str, str]:
    """Returns the variables for the binary, with which it uses this interpreter's packages."""
    variables = dict(os.environ)
    if sys.executable and not variables.get("BURNISH_PYTHON"):
        variables["BURNISH_PYTHON"] = sys.executable
    return variables


def version() -> str:
    """Returns the distribution's version, or in a checkout the binary's."""
    from importlib import metadata

    for distribution in metadata.distributions(name="burnish"):
        return distribution.version
    said = subprocess.run([path(), "--version"], capture_output=True, text=True).stdout
    return said.strip().removeprefix("burnish v")


def _runnable(file: Path) -> bool:
    return file.is_file() and os.access(file, os.X_OK)


def _places() -> Iterator[Path]:
    """The PATH is no such place: another burnish there may not speak this package's protocol."""
    for record in _SITE.glob("burnish-*.dist-info/RECORD"):
        # `pip install --target` moves the scripts here after it has written the record.
        yield _SITE / "bin" / BINARY
        # importlib.metadata would read this too, but takes 30 ms to import.
        with record.open(encoding="utf-8", newline="") as rows:
            files = (row[0] for row in csv.reader(rows) if row)
            yield from (_SITE / file for file in files if file.endswith(f"/{BINARY}"))
    if (_SITE.parent.parent / "go.mod").exists():
        yield _SITE.parent.parent / "bin" / BINARY
    yield Path(sysconfig.get_path("scripts"), BINARY)
