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
}
GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
VERSION_VARIABLE = "github.com/burnish-rl/burnish/internal/version.stampedVersion"

# A wheel cannot hold a link, and an entry point would start Python for every file of a build.
COMPILER = """#!/bin/sh
self=$0
case $self in */*) ;; *) self=./$self ;; esac
[ -x "${self%/*}/burnish" ] || self=$(readlink -f -- "$self")
exec "${self%/*}/burnish" COMMAND "$@"
"""

NOT_SOURCE = {"bench", "bin", "build", "docs", "examples", "python", "scripts"}


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        module = self.module()
        if self.target_name == "sdist":
            for file in sources(module):
                build_data["force_include"][str(file)] = f"go/{file.relative_to(module)}"
            return

        machine = platform.machine()
        host = sys.platform, GO_ARCHITECTURES.get(machine, machine)
        if host not in TAGS or (sys.platform == "linux" and platform.libc_ver()[0] != "glibc"):
            sys.exit(
                "burnish: the Python package needs Linux with glibc, or macOS, on x86-64 or "
                "ARM64; on Windows use WSL, and in place of Alpine an image such as python:3-slim"
            )
        self.scratch = tempfile.TemporaryDirectory(prefix="burnish-wheel-")
        scripts = Path(self.scratch.name, "scripts")
        self.compile(module, host, scripts / "burnish")
        for command in "cc", "c++":
            script = scripts / f"burnish-{command}"
            script.write_text(COMPILER.replace("COMMAND", command))
            script.chmod(0o755)
        build_data["shared_scripts"].update({str(s): s.name for s in sorted(scripts.iterdir())})
        build_data["extra_metadata"][str(module / "LICENSE")] = "LICENSE"
        build_data.update(pure_python=False, tag=f"py3-none-{TAGS[host]}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.target_name == "wheel":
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

    def compile(self, module: Path, host: tuple[str, str], output: Path) -> None:
        # Hatchling loads this file by its path, so its neighbour cannot be imported by name.
        find_go = runpy.run_path(str(Path(self.root, "packaging", "toolchain.py")))["find"]
        go = find_go(module, host, Path(self.scratch.name))
        variables = os.environ | {"CGO_ENABLED": "0", "GOOS": host[0], "GOARCH": host[1]}
        variables |= {"GOWORK": "off", "GOTOOLCHAIN": "local"}
        if go != shutil.which("go"):
            variables.pop("GOROOT", None)
        linker = f"-ldflags=-s -w -X {VERSION_VARIABLE}=v{self.metadata.version}"
        command = [go, "build", "-trimpath", "-buildvcs=false", linker, "-o", str(output)]
        if subprocess.run([*command, "./cmd/burnish"], cwd=module, env=variables).returncode:
            sys.exit(
                "burnish: `go build` failed, as shown above. "
                "It needs the Go module proxy, or a mirror of it in GOPROXY."
            )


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
