"""Gathers the licences of all that is linked into one platform's binary."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

NAME = "THIRD-PARTY-NOTICES.txt"
LEGAL = re.compile(r"(un|third.party.)?licen[cs]es?\b|copying|notice|patents", re.IGNORECASE)
HEADING = """\
The burnish binary holds the Go modules below, each under its own terms.
The source of each is served by the Go module proxy: `go mod download NAME@VERSION`.

Where a module offers a choice, burnish takes the FreeType License. Portions of this
software are copyright (c) The FreeType Project (www.freetype.org). All rights reserved.
"""


def text(go: str, module: Path, variables: Mapping[str, str]) -> str:
    """Returns the notices for the GOOS and GOARCH in variables."""
    row = "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}"
    command = [go, "list", "-deps", "-f", row + "{{end}}{{end}}", "./cmd/burnish"]
    listing = subprocess.check_output(command, cwd=module, env=variables, encoding="utf-8")
    modules: dict[str, dict[str, Path]] = {}
    for line in listing.splitlines():
        name, root, package = line.split("\t")
        found = modules.setdefault(name, {})
        for file in legal_files(Path(root), Path(package)):
            found[file.relative_to(root).as_posix()] = file
    # Some packagers of Go move its licence away. Its own modules carry the same text.
    standard = next(files for name, files in modules.items() if "golang.org/x/sys@" in name)
    parts = [HEADING]
    for name, files in [("Go's standard library", standard), *sorted(modules.items())]:
        if not files:
            raise ValueError(f"{name} has no licence file")
        for place, file in sorted(files.items()):
            terms = file.read_text(encoding="utf-8", errors="replace").strip()
            parts.append(f"{'=' * 79}\n{name}: {place}\n{'=' * 79}\n\n{terms}\n")
    return "\n".join(parts)


def legal_files(root: Path, package: Path) -> Iterator[Path]:
    """Lists those of a package's folder and of each above it in its module."""
    for folder in package, *package.parents:
        for entry in folder.iterdir():
            if LEGAL.match(entry.name) and entry.suffix != ".go":
                for file in entry.iterdir() if entry.is_dir() else [entry]:
                    if file.is_file() and file.name != "gpl.txt":  # the choice that is not taken
                        yield file
        if folder == root:
            return
