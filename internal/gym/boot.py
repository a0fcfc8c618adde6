"""The life of a worker: its pipes, its end, and the report of an exception.

This needs only the standard library, so that it can say when Gymnasium is missing.
internal/proc describes the framing, and protocol.go the messages.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import traceback
from typing import Any


def open_pipes() -> list[int]:
    # A burnish that the environment starts must not take itself for a worker.
    del os.environ["BURNISH_WORKER"]
    pipes = [int(n) for n in os.environ.pop("BURNISH_WORKER_PIPES").split(",")]
    if sys.platform == "win32":
        import msvcrt

        pipes = [msvcrt.open_osfhandle(handle, os.O_BINARY) for handle in pipes]
    for pipe in pipes:
        os.set_inheritable(pipe, False)
    return pipes


def guard(requests: int, replies: int) -> None:
    """End the whole process group once burnish is gone.

    The guard is a process, since a thread cannot run while native code hangs with the GIL.
    """
    if sys.platform == "win32" or os.fork():
        return
    try:
        for unused in (1, 2, replies):
            os.close(unused)
        hangup = select.poll()
        hangup.register(requests, select.POLLHUP)
        while not hangup.poll():
            pass
        os.killpg(0, signal.SIGKILL)
    finally:
        os._exit(0)


def report(error: BaseException) -> bytes:
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<")
    ]
    fields = {
        "kinds": [kind.__name__ for kind in type(error).__mro__],
        "text": str(error),
        "place": f"{frames[-1].filename}:{frames[-1].lineno}" if frames else "",
        "module": getattr(error, "name", None) if isinstance(error, ImportError) else None,
    }
    return b"!" + json.dumps(fields).encode()


def main() -> None:
    requests, replies = open_pipes()
    guard(requests, replies)
    source = os.environ.pop("BURNISH_GYM_ADAPTER")
    adapter: dict[str, Any] = {"__name__": "burnish_adapter"}
    with os.fdopen(requests, "rb") as reader, os.fdopen(replies, "wb") as writer:
        while head := reader.read(8):
            request = reader.read(int.from_bytes(head, "little"))
            try:
                if "answer" not in adapter:
                    exec(compile(source, "<burnish adapter>", "exec"), adapter)
                reply = adapter["answer"](request)
            except BaseException as error:  # an environment may also call sys.exit
                reply = report(error)
            writer.write(len(reply).to_bytes(8, "little") + reply)
            writer.flush()
    os._exit(0)  # without waiting for an environment's threads


if __name__ == "__main__":
    main()
