"""Runs a command and watches what it costs."""

import contextlib
import json
import subprocess
import time
from dataclasses import dataclass
from typing import Any

import psutil

# A sample takes CPU time from the process under test, so they thin out as the run goes on.
FIRST_PAUSE_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    seconds: float
    peak_bytes: int
    """The largest sampled sum of resident sets. Pages that processes share count for each."""

    def complaint(self) -> str:
        lines = self.stderr.strip().splitlines()
        return f"exit {self.status}: {lines[-1] if lines else 'no message'}"

    def report(self) -> dict[str, Any] | None:
        """The JSON object on standard output, if there is one."""
        for text in (self.stdout, *self.stdout.splitlines()[-1:]):
            with contextlib.suppress(json.JSONDecodeError):
                if isinstance(value := json.loads(text), dict):
                    return value
        return None


def resident_bytes(pid: int) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for member in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += member.memory_info().rss
    return total


def run(command: list[str], env: dict[str, str] | None = None) -> Finished:
    start, peak, pause = time.perf_counter(), 0, FIRST_PAUSE_SECONDS
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, stdout=pipe, stderr=pipe, errors="replace") as child:
        while True:
            try:
                stdout, stderr = child.communicate(timeout=pause)
            except subprocess.TimeoutExpired:
                peak = max(peak, resident_bytes(child.pid))
                pause = min(pause * 1.1, LONGEST_PAUSE_SECONDS)
            else:
                return Finished(child.returncode, stdout, stderr, time.perf_counter() - start, peak)
