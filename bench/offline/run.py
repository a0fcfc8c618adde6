"""Trains the offline learners on logs that burnish collects, and prints Markdown tables."""

import argparse
import sys
import tempfile
from pathlib import Path

import claims
import judging
import logs
import versus
from commands import Failed
from lab import Lab

PARTS = {**versus.PARTS, **logs.PARTS, **claims.PARTS, **judging.PARTS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"among {', '.join(PARTS)}")
    parser.add_argument("--burnish", type=Path, required=True, help="the binary")
    parser.add_argument("--seeds", type=int, nargs="+", help="(1 2 3; when quick, 1)")
    parser.add_argument("--quick", action="store_true", help="short runs, in under 10 minutes")
    parser.add_argument("--work", type=Path, help="a folder that keeps results, to resume from")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose among {', '.join(PARTS)}")
    seeds = args.seeds or ([1] if args.quick else [1, 2, 3])
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        lab = Lab(args.burnish.resolve(), work, seeds, args.quick)
        try:
            for part in args.parts or PARTS:
                PARTS[part](lab)
                sys.stdout.flush()
        except Failed as error:
            sys.exit(str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main())
