"""Hatchling's hook: it puts the binary in a wheel, and the binary's source in an sdist."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary holds no C code. It loads libraries through the system's loader, so it needs
# glibc or libSystem, of any version that Go supports.
TAGS = {
    ("linux", "amd64"): "manylinux2014_x86_64",
    ("linux", "arm64"): "manylinux2014_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
    ("windows", "amd64"): "win_amd64",
}
GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# As in "darwin/arm64", it asks for the wheel of another platform than this machine's.
PLATFORM_VARIABLE = "BURNISH_WHEEL_PLATFORM"
STAMP = "-X github.com/burnish-rl/burnish/internal/version.stamped"

# A wheel cannot hold a link, and an entry point would start Python for every file of a build.
COMPILER = """#!/bin/sh
self=$0
case $self in */*) ;; *) self=./$self ;; esac
[ -x "${self%/*}/burnish" ] || self=$(readlink -f -- "$self")
exec "${self%/*}/burnish" COMMAND "$@"
"""

NOT_SOURCE = {"bench", "bin", "build", "docs", "examples", "python", "scripts"}


def host() -> tuple[str, str]:
    """Returns this machine's GOOS and GOARCH."""
    machine = platform.machine().lower()
    found = platform.system().lower(), GO_ARCHITECTURES.get(machine, machine)
    if found not in TAGS or (found[0] == "linux" and platform.libc_ver()[0] != "glibc"):
        sys.exit(
            "burnish: the Python package needs Linux with glibc, or macOS, on x86-64 or ARM64, "
            "or Windows on x86-64; in place of Alpine use an image such as python:3-slim"
        )
    return found


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        module, identity = self.module(), self.neighbour("identity")
        commit = identity["commit"](module)
        self.scratch = tempfile.TemporaryDirectory(prefix="burnish-wheel-")
        if self.target_name == "sdist":
            for file in sources(module):
                build_data["force_include"][str(file)] = f"go/{file.relative_to(module)}"
            kept = Path(self.scratch.name, identity["COMMIT_FILE"])
            kept.write_text(commit)
            build_data["force_include"][str(kept)] = f"go/{kept.name}"
            return

        system, _, architecture = os.environ.get(PLATFORM_VARIABLE, "").partition("/")
        target = (system, architecture) if system else host()
        if target not in TAGS:
            sys.exit(f"burnish: {PLATFORM_VARIABLE} must be one of {[*map('/'.join, TAGS)]}")
        scripts = Path(self.scratch.name, "scripts")
        notices = self.compile(module, target, commit, scripts)
        for command in ("cc", "c++") if target[0] != "windows" else ():
            script = scripts / f"burnish-{command}"
            script.write_text(COMPILER.replace("COMMAND", command), newline="\n")
            script.chmod(0o755)
        build_data["shared_scripts"].update({str(s): s.name for s in sorted(scripts.iterdir())})
        build_data["extra_metadata"].update({str(f): f.name for f in (module / "LICENSE", notices)})
        build_data.update(pure_python=False, tag=f"py3-none-{TAGS[target]}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def module(self) -> Path:
        """Returns the Go module's folder, in an sdist or in a checkout."""
        for folder in Path(self.root, "go"), Path(self.root).parent:
            if (folder / "cmd" / "burnish").is_dir():
                return folder
        sys.exit(
            f"burnish: the Go source is missing beside {self.root}; "
            "build from a whole checkout or an sdist, with pip 21.3 or later"
        )

    def neighbour(self, name: str) -> dict[str, Any]:
        """Hatchling loads this file by its path, so those beside it cannot be imported by name."""
        return runpy.run_path(str(Path(self.root, "packaging", f"{name}.py")))

    def compile(self, module: Path, target: tuple[str, str], commit: str, folder: Path) -> Path:
        """Writes the binary into a folder, and returns the file of its third-party notices."""
        go = self.neighbour("toolchain")["find"](module, host(), Path(self.scratch.name))
        variables = os.environ | {"CGO_ENABLED": "0", "GOOS": target[0], "GOARCH": target[1]}
        # A wheel's tag promises every processor of its architecture.
        variables |= {"GOAMD64": "v1", "GOARM64": "v8.0", "GOWORK": "off", "GOTOOLCHAIN": "local"}
        if go != shutil.which("go"):
            variables.pop("GOROOT", None)
        linker = f"-ldflags=-s -w {STAMP}Version=v{self.metadata.version} {STAMP}Commit={commit}"
        output = folder / ("burnish.exe" if target[0] == "windows" else "burnish")
        command = [go, "build", "-trimpath", "-buildvcs=false", linker, "-o", str(output)]
        if subprocess.run([*command, "./cmd/burnish"], cwd=module, env=variables).returncode:
            sys.exit(
                "burnish: `go build` failed, as shown above. "
                "It needs the Go module proxy, or a mirror of it in GOPROXY."
            )
        notices = self.neighbour("notices")
        file = Path(self.scratch.name, notices["NAME"])
        file.write_bytes(notices["text"](go, module, variables).encode())
        return file


def sources(module: Path) -> Iterator[Path]:
    """Lists what `go build` reads: the packages with their embedded files, and no tests."""
    yield from (module / name for name in ("go.mod", "go.sum", "LICENSE"))
    for top in sorted(module.iterdir()):
        if top.name.startswith(".") or top.name in NOT_SOURCE:
            continue
        if top.suffix == ".go" or any(top.rglob("*.go")):
            for file in sorted(top.rglob("*")) if top.is_dir() else [top]:
                tested = "testdata" in file.relative_to(module).parts
                if file.is_file() and not tested and not file.name.endswith("_test.go"):
                    yield file
