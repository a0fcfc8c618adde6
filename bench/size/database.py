"""Write the compile_commands.json of `make bench-cluster`: 100 files, as a release build has them.

They are the shortest with 60 lines or more among the sources of Lua, bzip2, libyaml, LZ4, cJSON
and GSM, with their tools and examples, and the built-in corpus. Short files keep the benchmark
to minutes. Sources are fetched when they are missing.
"""

import argparse
import json
import sys
from pathlib import Path

import debian
import entry
from files import YAML_VERSION, lines

FILES = 100
LEAST_LINES = 60
YAML_FLAGS = ("-Iinclude", *(f"-DYAML_VERSION_{part}" for part in YAML_VERSION))
# Each package's patterns, and flags that start from its folder.
PACKAGES = {
    "lua5.4": (("src/*.c",), ()),
    "bzip2": (("*.c",), ()),
    "libyaml": (("src/*.c", "tests/*.c"), YAML_FLAGS),
    "lz4": (("lib/*.c", "programs/*.c", "examples/*.c"), ("-Ilib",)),
    "cjson": (("cJSON*.c", "test.c"), ()),
    "libgsm": (("src/[a-s]*.c",), ("-Iinc", "-DSASR", "-DNeedFunctionPrototypes=1")),
}
# Templates and macros make these as slow to search as ten of the others.
LONG = ("containers.cc", "decompress.c")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    trees = {debian.source(package): kind for package, kind in PACKAGES.items()}
    trees[debian.ROOT / "internal/llvm/corpus/programs"] = (("*.c", "*.cc"), ())
    sources = sorted(
        (lines(path), path, tree, flags)
        for tree, (patterns, flags) in trees.items()
        for pattern in patterns
        for path in tree.glob(pattern)
        if lines(path) >= LEAST_LINES and path.name not in LONG
    )
    database = [
        {
            "directory": str(tree),
            "file": str(path),
            "arguments": ["clang", "-Oz", "-w", *flags, "-c", str(path.relative_to(tree))],
        }
        for _, path, tree, flags in sources[:FILES]
    ]
    output.write_text(json.dumps(database, indent=2), encoding="utf-8")
    return len(database) == FILES


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
