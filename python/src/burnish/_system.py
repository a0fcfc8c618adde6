"""What Windows does in another way than Linux and macOS: pipes, signals and programs' names."""

from __future__ import annotations

import select
import signal
import socket
import subprocess
import sys
from collections.abc import Collection
from typing import Any

if sys.platform == "win32":
    import _winapi
    import msvcrt
    import time

    BINARY = "burnish.exe"
    # Popen's keywords for a process that the terminal's Ctrl-C does not reach.
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    _PEEK_SECONDS = 0.01

    def readable(pipes: Collection[int], seconds: float | None = None) -> list[int]:
        """Waits for pipes that hold bytes or have ended, and returns none if the time runs out."""
        start = time.monotonic()
        while not (ready := [pipe for pipe in pipes if _ready(pipe)]):
            if seconds is not None and time.monotonic() - start > seconds:
                break
            time.sleep(_PEEK_SECONDS)
        return ready

    def _ready(pipe: int) -> bool:
        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
        except BrokenPipeError:
            return True

    def has_news(sock: socket.socket) -> bool:
        """Says whether a socket holds bytes or has been closed by its peer."""
        return bool(select.select([sock], [], [], 0)[0])

    def finish(process: subprocess.Popen[bytes]) -> None:
        """Asks the binary to end early, with its result so far."""
        try:
            process.send_signal(signal.CTRL_BREAK_EVENT)
        except OSError:  # there is no console to carry it
            process.kill()

    # A second request stops it at once, and the caller kills one that ignores the first.
    abort = finish

    def dismiss(server: subprocess.Popen[bytes]) -> None:
        """Asks a child server to end."""
        assert server.stdin
        server.stdin.close()

else:
    BINARY = "burnish"
    APART: dict[str, Any] = {"start_new_session": True}

    def readable(pipes: Collection[int], seconds: float | None = None) -> list[int]:
        """Waits for pipes that hold bytes or have ended, and returns none if the time runs out."""
        poll = select.poll()
        for pipe in pipes:
            poll.register(pipe, select.POLLIN)
        return [pipe for pipe, _ in poll.poll(None if seconds is None else seconds * 1000)]

    def has_news(sock: socket.socket) -> bool:
        """Says whether a socket holds bytes or has been closed by its peer."""
        return bool(readable([sock.fileno()], 0))

    def finish(process: subprocess.Popen[bytes]) -> None:
        """Asks the binary to end early, with its result so far."""
        process.terminate()

    def abort(process: subprocess.Popen[bytes]) -> None:
        """Asks the binary to remove its temporary files and stop."""
        process.send_signal(signal.SIGQUIT)

    dismiss = finish
