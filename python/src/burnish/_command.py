"""Runs one command of the binary, with its progress, its errors and Ctrl-C."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from burnish import _binary, _system
from burnish.errors import Error, InputError

StrPath = str | os.PathLike[str]

_EXIT_BAD_INPUT = 2
_SECONDS_TO_QUIT = 5


@dataclass(frozen=True)
class Progress:
    """What a progress bar shows. `done` runs from 0 to 1, and the texts are for people."""

    stage: str
    detail: str
    done: float


Follow = bool | Callable[[Progress], object] | None


@dataclass(frozen=True)
class Reply:
    evidence: dict[str, Any]
    summary: str


def flags(**values: object) -> list[str]:
    """Spells keywords as flags. None is left out, and each item of a collection repeats one."""
    words = []
    for name, value in values.items():
        several = isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike)
        for item in value if several else [value]:  # type: ignore[attr-defined]
            if item is not None:
                words.append(f"--{name.replace('_', '-')}={text(item)}")
    return words


def text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def run(command: list[str], operands: Iterable[str] = (), progress: Follow = False) -> Reply:
    """Returns what the command printed with --json.

    The first KeyboardInterrupt asks it to finish early, and is raised only if it then has no
    result. The second stops it at once. No process outlives the call.
    """
    words = [_binary.path(), *command, "--json", "--events", "--", *operands]
    if any("\0" in word for word in words):
        raise InputError("a path or an option holds a NUL character")
    try:
        # In a session of its own it gets each Ctrl-C once: from us, and not from the terminal.
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_binary.environment(),
            **_system.APART,
        )
    except OSError as error:
        raise Error(f"{words[0]} could not be started: {error.strerror}") from error
    with process, contextlib.closing(_Watcher(process, progress)) as watcher:
        try:
            watcher.follow()
        except KeyboardInterrupt:
            _system.finish(process)
            watcher.follow()
            if process.returncode != 0:
                raise
    return watcher.reply()


class _Watcher:
    """Reads a process's two pipes, in a way that an exception may interrupt and resume."""

    def __init__(self, process: subprocess.Popen[bytes], progress: Follow) -> None:
        assert process.stdout and process.stderr
        self.process = process
        self.out, self.err = bytearray(), bytearray()
        self.open = {process.stdout.fileno(): self.out, process.stderr.fileno(): self.err}
        self.summary = ""
        # Messages wait for the next event, since the last ones may only repeat the error.
        self.messages: list[str] = []
        self.line = _Line()
        own = self.line.draw if draws(progress) else None
        self.show = progress if callable(progress) else own

    def follow(self) -> None:
        while self.open:
            for pipe in _system.readable(self.open):
                if chunk := os.read(pipe, 1 << 16):
                    self.open[pipe].extend(chunk)
                else:
                    del self.open[pipe]
            for line in self.lines():
                self.handle(line)
        self.process.wait()

    def lines(self) -> Iterator[str]:
        while (end := self.err.find(b"\n")) >= 0:
            line = self.err[:end].decode(errors="replace")
            del self.err[: end + 1]
            yield line

    def handle(self, line: str) -> None:
        event = _parse(line) if line.startswith('{"event":') else None
        if event is None:
            self.messages.append(line)
            return
        self.relay()
        if event["event"] == "summary":
            self.summary = event["text"].rstrip("\n")
        elif self.show:
            self.show(Progress(event.get("stage", ""), event.get("text", ""), event.get("done", 0)))

    def relay(self) -> None:
        while self.messages and sys.stderr:
            self.line.erase()
            print(self.messages.pop(0), file=sys.stderr)

    def close(self) -> None:
        if self.process.poll() is None:
            _system.abort(self.process)
            try:
                self.process.wait(_SECONDS_TO_QUIT)
            except subprocess.TimeoutExpired:
                self.process.kill()
        self.line.erase()

    def reply(self) -> Reply:
        status, evidence = self.process.returncode, _parse(self.out.decode(errors="replace"))
        if status == 0 and evidence is not None:
            self.relay()
            return Reply(evidence, self.summary)
        said = "\n".join(self.messages).removeprefix("burnish: ")
        message = (evidence or {}).get("error") or said
        if status < 0:
            raise Error(f"burnish was ended by a signal: {signal.strsignal(-status)}")
        # Go's runtime, too, exits with 2 when it crashes, but prints no JSON.
        kind = InputError if status == _EXIT_BAD_INPUT and "\ngoroutine " not in said else Error
        raise kind(message or f"burnish printed no result, and its exit status was {status}")


def _parse(line: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(line), dict):
            return value
    return None


def draws(progress: Follow) -> bool:
    """Says whether this choice of progress writes to standard error."""
    return _interactive() if progress is None else bool(progress) and not callable(progress)


def _interactive() -> bool:
    if "ipykernel" in sys.modules:
        return True
    return bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class _Line:
    """A bar that redraws itself with carriage returns alone, which notebooks understand too."""

    BAR = 24

    def __init__(self) -> None:
        self.shown = ""

    def draw(self, progress: Progress) -> None:
        filled = round(self.BAR * progress.done)
        bar = "#" * filled + "." * (self.BAR - filled)
        line = f"{progress.stage:<16}{bar} {progress.detail}"
        line = line[: shutil.get_terminal_size((120, 24)).columns - 1]
        if line != self.shown:
            print(f"\r{line:<{len(self.shown)}}", end="", file=sys.stderr, flush=True)
            self.shown = line

    def erase(self) -> None:
        if self.shown:
            print(f"\r{' ' * len(self.shown)}\r", end="", file=sys.stderr, flush=True)
            self.shown = ""
