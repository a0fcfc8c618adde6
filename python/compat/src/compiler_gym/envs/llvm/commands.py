"""Running compilers, and the commands that a benchmark gives for building and running itself."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from time import perf_counter

from compiler_gym.errors import BenchmarkInitError
from compiler_gym.service.proto import BenchmarkDynamicConfig, Command

_DEFAULT_SECONDS = 60


def run(
    words: Sequence[object],
    timeout: float,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> None:
    """Raises BenchmarkInitError if the command fails or outlasts the timeout."""
    command = [str(word) for word in words]
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **variables} if variables else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,  # so that its children can be ended with it
    ) as process:
        try:
            _, said = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise BenchmarkInitError(f"`{shlex.join(command)}` took over {timeout} s") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise BenchmarkInitError(
            f"`{shlex.join(command)}` ended with status {process.returncode}:\n"
            + said.decode(errors="replace").rstrip()
        )


class Build:
    """One state of a program, built in a scratch folder."""

    def __init__(self, config: BenchmarkDynamicConfig, clang: Path, folder: Path) -> None:
        self._config, self._folder = config, folder
        self._variables = {"$CC": clang, "$IN": folder / "in.bc"}
        self.seconds = self._execute(config.build_cmd)

    def runtimes(self, warmups: int, runs: int) -> list[float]:
        for command in self._config.pre_run_cmd:
            self._execute(command)
        seconds = [self._execute(self._config.run_cmd) for _ in range(warmups + runs)]
        for command in self._config.post_run_cmd:
            self._execute(command)
        return seconds[warmups:]

    def _execute(self, command: Command) -> float:
        line = " ".join(command.argument)
        for name, path in self._variables.items():
            line = line.replace(name, shlex.quote(str(path)))
        self._require(command.infile, f"`{line}` needs")
        start = perf_counter()
        limit = command.timeout_seconds or _DEFAULT_SECONDS
        run(["/bin/sh", "-c", line], limit, self._folder, command.env)
        seconds = perf_counter() - start
        self._require(command.outfile, f"`{line}` should have written")
        return seconds

    def _require(self, files: list[str], why: str) -> None:
        for name in files:
            if not (self._folder / name).exists():
                raise BenchmarkInitError(f"{why} {name}, which is missing")


@contextlib.contextmanager
def built(config: BenchmarkDynamicConfig, clang: Path, bitcode: bytes) -> Iterator[Build]:
    with tempfile.TemporaryDirectory(prefix="compiler-gym-") as folder:
        Path(folder, "in.bc").write_bytes(bitcode)
        yield Build(config, clang, Path(folder))
