"""Folders for scripts' own files. burnish keeps its datasets elsewhere, in its cache."""

import os
from pathlib import Path


def _below(variable: str, default: str | Path, relpath: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser() / relpath


def site_data_path(relpath: str) -> Path:
    """A path for data that lasts, below COMPILER_GYM_SITE_DATA."""
    return _below("COMPILER_GYM_SITE_DATA", "~/.local/share/compiler_gym", relpath)


def cache_path(relpath: str) -> Path:
    """A path for what can be made again, below COMPILER_GYM_CACHE."""
    return _below("COMPILER_GYM_CACHE", "~/.local/cache/compiler_gym", relpath)


def transient_cache_path(relpath: str) -> Path:
    """A path for scratch files, below COMPILER_GYM_TRANSIENT_CACHE."""
    return _below("COMPILER_GYM_TRANSIENT_CACHE", cache_path("."), relpath)
