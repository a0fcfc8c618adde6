"""Names a checkout's version as internal/version does, so that a wheel and `go install` agree."""

import re
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
# An sdist has no history, and keeps the commit in this file beside go.mod.
COMMIT_FILE = "COMMIT"


def git(module: Path, *words: str) -> str:
    """Returns what git prints, or "" without git or if the folder is no repository's root."""
    if not (module / ".git").exists():
        return ""
    try:
        return subprocess.check_output(["git", *words], cwd=module, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def commit(module: Path = CHECKOUT) -> str:
    kept = module / COMMIT_FILE
    return kept.read_text().strip() if kept.is_file() else git(module, "rev-parse", "HEAD")


def release(module: Path = CHECKOUT) -> str:
    source = (module / "internal" / "version" / "version.go").read_text(encoding="utf-8")
    return str(re.findall(r'^const Release = "(.+)"', source, re.MULTILINE)[0])


def version(module: Path = CHECKOUT) -> str:
    if not (head := commit(module)):
        return f"{release(module)}+devel"
    if git(module, "status", "--porcelain"):
        return f"{release(module)}+g{head[:12]}.dirty"
    tags = git(module, "tag", "--points-at", "HEAD", "--sort=-version:refname")
    tagged = re.search(r"^v(\d+\.\d+\.\d+)$", tags, re.MULTILINE)
    return tagged[1] if tagged else f"{release(module)}+g{head[:12]}"
