"""The command line of a script that is made of parts, each of which can be resumed."""

import argparse
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import debian
import entry
from lab import Lab

Parts = Mapping[str, Callable[[Lab], None]]


def main(description: str | None, name: str, parts: Parts) -> int:
    """Run the parts that the command line names, or all of them in their order."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("parts", nargs="*", help=f"among {', '.join(parts)}")
    add("--burnish", type=Path, default=debian.ROOT / "bin/burnish", help="the binary")
    add("--seeds", type=int, nargs="+", help="(1 2 3; when quick, 1)")
    add("--quick", action="store_true", help="short runs, which only show that all works")
    add("--work", type=Path, help=f"keeps results, to resume from (build/{name}[-quick])")
    args = parser.parse_intermixed_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}: choose among {', '.join(parts)}")
    if not args.burnish.is_file():
        parser.error(f"{args.burnish} is missing: give --burnish")
    work = (args.work or debian.ROOT / "build" / (name + "-quick" * args.quick)).resolve()
    work.mkdir(parents=True, exist_ok=True)
    seeds = args.seeds or ([1] if args.quick else [1, 2, 3])
    lab = Lab(args.burnish.resolve(), work, seeds, args.quick)

    def run_parts() -> bool:
        for part in args.parts or parts:
            parts[part](lab)
            sys.stdout.flush()
        return True

    return entry.status_of(run_parts, resume="the same command")
