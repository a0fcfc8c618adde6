"""The build backend of the repository's root: it is Hatchling, run in python/."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hatchling.build


def __getattr__(name: str) -> Callable[..., Any]:
    hook = getattr(hatchling.build, name)

    @functools.wraps(hook)
    def in_package(*args: Any, **options: Any) -> Any:
        root = Path.cwd()
        if name.startswith(("build_", "prepare_")) and args:
            args = (str(root / args[0]), *args[1:])  # the folder to write to
        os.chdir(root / "python")
        try:
            return hook(*args, **options)
        finally:
            os.chdir(root)

    return in_package
