"""Debian's packages: tools are installed, and sources are unpacked into an ignored folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from commands import Failed, UsageError, run

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "build/sources"
APT = Path("/etc/apt")


def installed(package: str) -> bool:
    try:
        return run(["dpkg-query", "-W", "-f=${db:Status-Status}", package]).stdout == "installed"
    except Failed:
        return False


def install(*packages: str) -> None:
    if not shutil.which("apt-get"):
        raise UsageError("apt-get is missing: this benchmark needs Debian or a system like it")
    if missing := [package for package in packages if not installed(package)]:
        print("installing", *missing, file=sys.stderr)
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        apt = ["sudo", *apt] if os.geteuid() else apt
        for words in (["update"], ["install", "--yes", "--no-install-recommends", *missing]):
            # Not through run: sudo needs the terminal to ask for a password.
            if subprocess.run([*apt, *words], stdout=sys.stderr, check=False).returncode:
                raise UsageError(f"apt-get failed: install {' '.join(missing)} and try again")


def private_apt() -> list[str]:
    """An apt-get whose lists are the machine's own, as deb-src, and which leaves those alone."""
    state = SOURCES / "apt"
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={state / 'lists'}"]
    apt += [f"-oDir::Etc::SourceParts={state / 'parts'}", f"-oDir::Etc::SourceList={os.devnull}"]
    apt += [f"-oDir::Cache={state}", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]
    if not (state / "updated").exists():
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "parts").mkdir(exist_ok=True)
        patterns = ("sources.list", "sources.list.d/*.list", "sources.list.d/*.sources")
        for count, path in enumerate(path for pattern in patterns for path in APT.glob(pattern)):
            text = re.sub(r"(?m)^[ \t]*deb(?=\s)", "deb-src", path.read_text(encoding="utf-8"))
            text = re.sub(r"(?mi)^Types:.*", "Types: deb-src", text)
            (state / f"parts/{count}{path.suffix}").write_text(text, encoding="utf-8")
        run([*apt, "update"])
        (state / "updated").touch()
    return apt


def source(package: str) -> Path:
    """The authors' own tree. Debian's patches are left out, as they replace the build files."""
    tree, download = SOURCES / package, SOURCES / "downloads" / package
    if not tree.exists():
        install("dpkg-dev")
        print("fetching the source of", package, file=sys.stderr)
        shutil.rmtree(download, ignore_errors=True)
        download.mkdir(parents=True)
        run([*private_apt(), "source", "--download-only", package], cwd=download)
        [description] = download.glob("*.dsc")
        run(["dpkg-source", "--skip-patches", "--extract", description, "tree"], cwd=download)
        (download / "tree").rename(tree)
    return tree


def version(package: str) -> str:
    """The authors' version number of a source package."""
    changes = (source(package) / "debian/changelog").read_text(encoding="utf-8")
    return re.split(r"[-+]", changes.split("(", 1)[1].split(")", 1)[0])[0]
