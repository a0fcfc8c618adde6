"""Print the benchmark's source files as JSON, each with its path and clang's flags.

The files are the six longest of each of nine libraries, counting lines, and leaving out those
under 300 lines, programs, tests, and the two of stb's headers that need definitions from
their user. Sources are fetched when they are missing.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import debian
import entry
from commands import UsageError
from machines import MACHINES

FILES_EACH = 6
LEAST_LINES = 300


@dataclass(frozen=True)
class Library:
    name: str
    package: str
    pattern: str
    others: tuple[str, ...] = ()
    """What the pattern matches that is no part of the library."""
    includes: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()


# libyaml's configure script writes these.
YAML_VERSION = ("MAJOR=0", "MINOR=2", "PATCH=5", 'STRING="0.2.5"')
LIBRARIES = (
    Library("bzip2", "bzip2", "*.c", others=("bzip2.c", "bzip2recover.c")),
    Library("cjson", "cjson", "cJSON*.c"),
    Library(
        "libyaml",
        "libyaml",
        "src/*.c",
        includes=("include",),
        defines=tuple(f"YAML_VERSION_{part}" for part in YAML_VERSION),
    ),
    Library("lua", "lua5.4", "src/*.c", others=("lua.c", "luac.c")),
    Library("lz4", "lz4", "lib/*.c"),
    Library("stb", "libstb", "stb_*.[ch]", others=("stb_tilemap_editor.h", "stb_voxel_render.h")),
    Library("pugixml", "pugixml", "src/*.cpp"),
    Library("tinyxml2", "tinyxml2", "tinyxml2.cpp"),
    Library("tinyobjloader", "tinyobjloader", "tiny_obj_loader.h"),
)


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    flags: tuple[str, ...]

    @property
    def cxx(self) -> bool:
        return self.path.suffix != ".c"


def lines(path: Path) -> int:
    return path.read_bytes().count(b"\n")


def translation_unit(path: Path) -> Path:
    """A library that is all header is compiled through two lines that turn its body on."""
    if path.suffix != ".h":
        return path
    if path.with_suffix(".cc").exists():
        return path.with_suffix(".cc")
    unit = debian.SOURCES / "units" / path.with_suffix(".c").name
    text = f'#define {path.stem.upper()}_IMPLEMENTATION\n#include "{path.name}"\n'
    if not unit.exists():
        unit.parent.mkdir(exist_ok=True)
        unit.write_text(text, encoding="utf-8")
    return unit


def files_of(library: Library) -> list[File]:
    tree = debian.source(library.package)
    paths = [path for path in sorted(tree.glob(library.pattern)) if path.name not in library.others]
    longest = sorted(paths, key=lines, reverse=True)[:FILES_EACH]
    # A release build, which also keeps the folder's name out of the messages of assertions.
    flags = [f"-D{name}" for name in ("NDEBUG", *library.defines)]
    flags += [f"-I{tree / folder}" for folder in library.includes]
    return [
        File(f"{library.name}/{path.name}", translation_unit(path), (*flags, f"-I{path.parent}"))
        for path in sorted(longest)
        if lines(path) >= LEAST_LINES
    ]


def select(names: list[str]) -> list[File]:
    """The files that the names pick, as in lua, lvm.c or lua/lvm.c. No name picks all."""
    every = [file for library in LIBRARIES for file in files_of(library)]
    spellings = {file: {file.name, *file.name.split("/")} for file in every}
    for name in names:
        if not any(name in known for known in spellings.values()):
            raise UsageError(f"{name} is none of: {', '.join(file.name for file in every)}")
    return [file for file in every if not names or spellings[file] & set(names)]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="libraries or files, as in lua or lvm.c")
    parser.add_argument("--target", choices=MACHINES, default="x86-64")
    args = parser.parse_intermixed_args()
    machine = MACHINES[args.target]
    machine.install()
    listing = [
        {"name": f.name, "path": str(f.path), "flags": [*machine.clang_flags(f.cxx), *f.flags]}
        for f in select(args.files)
    ]
    print(json.dumps(listing, indent=2))
    return True


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
