"""Runs the commands of a benchmark, and times them."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
SECONDS_TO_STOP = 5


class UsageError(Exception):
    """The call cannot be served as it stands."""


class Failed(Exception):
    """A command failed, or gave a wrong result."""


class TimedOut(Failed):
    """A command ran past its limit."""


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    seconds: float


def stop(child: subprocess.Popen[str]) -> None:
    """SIGTERM comes first, so that burnish can end its workers, which have their own groups."""
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.communicate(timeout=SECONDS_TO_STOP)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def run(
    command: Command,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Finished:
    """Run to a successful end, with env added to an environment that no outer build has set up."""
    words = [str(word) for word in command]
    outer = ("MAKE", "MFLAGS", "CFLAGS", "CPPFLAGS", "LDFLAGS", "BURNISH_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(outer)}
    start = time.perf_counter()
    try:
        child = subprocess.Popen(
            words,
            cwd=cwd,
            env={**clean, "LC_ALL": "C", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            process_group=0,
        )
    except FileNotFoundError as error:
        raise UsageError(f"{error.filename} is missing") from error
    with child:
        try:
            stdout, stderr = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as error:
            stop(child)
            raise TimedOut(f"no end after {timeout:g} s\n  {shlex.join(words)}") from error
        except KeyboardInterrupt:
            stop(child)
            raise
    if child.returncode:
        last = (stderr.strip() or stdout.strip() or "no message").splitlines()[-12:]
        lines = [f"exit {child.returncode}: {last[-1]}", shlex.join(words), *last[:-1]]
        raise Failed("\n  ".join(lines))
    return Finished(stdout, stderr, time.perf_counter() - start)
