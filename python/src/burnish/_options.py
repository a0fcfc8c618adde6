"""Python's values as the text of an environment's options and tasks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from burnish.errors import OptionError, TaskError

_FILE_OPTIONS = frozenset({"task", "inputs", "clang", "worker"})
_FILE_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".ll", ".bc", ".onnx", ".npz", ".json")


def spell(environment: str, options: Mapping[str, object]) -> dict[str, str]:
    """Spell an environment's options as the server and the commands do."""
    texts = {}
    for name, value in options.items():
        if environment.startswith("gym:"):
            # Keywords of gymnasium.make, which are read back as Python's literals.
            text = str(value) if isinstance(value, list | tuple | dict | None) else _text(value)
        elif value is None and name not in ("observation", "reward"):
            continue
        else:
            name, text = name.replace("_", "-"), _text(value)
        if not _is_utf8(text):
            raise OptionError(f"option {name}={text!r}: it is not valid UTF-8")
        texts[name] = text
    return texts


def options_text(
    environment: str, options: Mapping[str, object], files: bool, is_dataset: Callable[[str], bool]
) -> dict[str, str]:
    """Spell options for the server. files says that they may name this machine's files."""
    texts = spell(environment, options)
    for name in _FILE_OPTIONS & texts.keys() if files else ():
        text = texts[name]
        if name == "task" and isinstance(options[name], str):
            texts[name] = task_text(text, files, is_dataset)
        elif name not in ("clang", "worker") or os.sep in text:  # or else it is on the PATH
            texts[name] = _located(text)
    return texts


def as_declared(texts: Mapping[str, str], declared: Iterable[str]) -> dict[str, str]:
    """Give back their underscores to the options that a Go program has registered with some."""
    own = {name.replace("_", "-"): name for name in sorted(declared, reverse=True)}
    return {own.get(name, name): text for name, text in texts.items()}


def task_text(task: object, files: bool, is_dataset: Callable[[str], bool]) -> str:
    """Spell the task of a reset."""
    if task is None:
        return ""
    if not isinstance(task, str | os.PathLike) or not _is_utf8(text := os.fsdecode(task)):
        raise TaskError(f"the task {task!r} is not a name or a path in UTF-8")
    located = _located(text) if files else text
    # As in Go, `burnish corpus bitcode npb-v0 -o npb-v0` must not change what the name means.
    if located != text and isinstance(task, str) and not Path(text).suffix and is_dataset(text):
        return text
    return located


def _text(value: object) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return str(value).lower()
        case os.PathLike():
            return os.fsdecode(value)
        case list() | tuple():
            return shlex.join(map(_text, value))
        case Mapping():  # of inputs to their sizes
            return ";".join(f"{name}={_sizes(sizes)}" for name, sizes in value.items())
    return str(value)


def _sizes(sizes: object) -> str:
    return "x".join(map(str, sizes)) if isinstance(sizes, list | tuple) else str(sizes)


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _located(text: str) -> str:
    """Make a path absolute, since the server has a working directory of its own."""
    # Path's own methods raise where the text is no path at all.
    path = os.path.expanduser(text)  # noqa: PTH111
    exists = os.path.exists(path)  # noqa: PTH110
    if exists or (":" not in path and path.endswith(_FILE_ENDINGS)):
        return str(Path(path).absolute())
    return text
