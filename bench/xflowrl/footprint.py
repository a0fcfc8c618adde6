"""footprint.py JUDGE MODEL ENTRY: the resident bytes that a model's session and runs add."""

import ctypes
import json
import runpy
import sys
from pathlib import Path

import psutil


def resident() -> int:
    # glibc keeps what the loader has freed, which is no part of the model's footprint.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return int(psutil.Process().memory_info().rss)


def main() -> None:
    judge, entry = runpy.run_path(sys.argv[1]), json.loads(sys.argv[3])
    model = judge["Model"](Path(sys.argv[2]), entry, 1)
    feed = judge["make_feed"](model, entry, 0)
    before, session = resident(), model.session()
    for _ in range(3):
        session.run(None, feed)
    print(json.dumps({"bytes": resident() - before}))


if __name__ == "__main__":
    main()
