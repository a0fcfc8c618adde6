"""The private server that a Python process starts for itself."""

from __future__ import annotations

import contextlib
import json
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

from burnish import _binary, _system
from burnish.errors import ServerDiedError

_START_SECONDS = 60
_STOP_SECONDS = 5
_LAST_WORDS_BYTES = 2000


class Child:
    """A running `burnish serve --child`, which also ends by itself when this process does."""

    def __init__(self, folder: Path | None) -> None:
        binary = _binary.path()
        # A file, since nobody would drain a pipe.
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._stopping = threading.Lock()
        self._ending = self.address = self.token = ""
        try:
            self._process = subprocess.Popen(
                [binary, "serve", "--child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=0,
                cwd=folder,
                env=_binary.environment(),
                **_system.APART,  # so that Ctrl-C interrupts only Python
            )
        except OSError as error:
            self._log.close()
            raise ServerDiedError(f"cannot start {binary}: {error.strerror}") from None
        self.pid = self._process.pid
        try:
            greeting = json.loads(self._greeting())
            self.address, self.token = str(greeting["address"]), greeting.get("token", "")
        except (ValueError, LookupError, TypeError):
            raise ServerDiedError(f"`{binary} serve` did not start: {self.stop()}") from None
        except BaseException:
            self.stop()
            raise

    def _greeting(self) -> bytes:
        output = self._process.stdout
        assert output is not None
        line = b""
        while b"\n" not in line and _system.readable([output.fileno()], _START_SECONDS):
            if not (more := output.read(4096)):
                self._ended_within(_STOP_SECONDS)
                break
            line += more
        return line

    def _ended_within(self, seconds: float) -> bool:
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    def stop(self) -> str:
        """End the server if it still runs, and say how it ended."""
        with self._stopping:
            if not self._log.closed:
                _system.dismiss(self._process)
                if not self._ended_within(_STOP_SECONDS):
                    self._process.kill()
                    self._process.wait()
                self._ending = self._describe_end()
                self._close_files()
                self._remove_socket()
            return self._ending

    def _remove_socket(self) -> None:
        """Do what a server that was killed could not."""
        if self.address.startswith("unix:"):
            socket = Path(self.address.removeprefix("unix:"))
            with contextlib.suppress(OSError):
                socket.unlink(missing_ok=True)
                socket.parent.rmdir()

    def _describe_end(self) -> str:
        code = self._process.returncode
        ending = f"it exited with status {code}"
        if code < 0:
            ending = f"it was ended by signal {-code} ({signal.strsignal(-code)})"
        # The start of what it wrote, where a Go program puts the cause of a crash.
        self._log.seek(0)
        words = self._log.read(_LAST_WORDS_BYTES).decode(errors="replace").strip()
        return f"{ending}: {words}" if words else ending

    def disown(self) -> None:
        """Let go of the server in a forked process, whose parent goes on using it."""
        self._stopping = threading.Lock()
        self._process.returncode = 0  # or Popen would warn that it still runs
        self._close_files()

    def _close_files(self) -> None:
        for file in self._process.stdin, self._process.stdout, self._log:
            if file is not None:
                file.close()
