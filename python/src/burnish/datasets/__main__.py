"""`python -m burnish.datasets SOURCE OUTPUT` is `convert` as a command."""

import argparse
import sys

from burnish.datasets import convert
from burnish.errors import Error, InputError

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m burnish.datasets",
        description="Convert a dataset to the layout that burnish reads.",
    )
    parser.add_argument("source", help="a Minari dataset, or D4RL's arrays in .hdf5 or .npz")
    parser.add_argument("output", help="the new dataset's folder")
    parser.add_argument("--time-limit", type=int, metavar="N", help="steps until a time-out")
    parser.add_argument("--overwrite", action="store_true", help="replace what burnish wrote")
    try:
        print(convert(**vars(parser.parse_args())))
    except (Error, ImportError, OSError) as error:
        print(f"burnish: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | ImportError) else 1)
    except KeyboardInterrupt:
        sys.exit("burnish: interrupted; nothing was written")
