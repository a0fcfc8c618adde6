"""Every call to burnish, and the translation of its errors. No other module imports it."""

import contextlib
import copy
import functools
import logging
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, TypeAlias

import burnish.errors
from burnish import _client
from burnish._proto import burnish_pb2 as pb
from burnish._session import Session
from compiler_gym import errors

DatasetRow: TypeAlias = pb.Dataset


class BadProgram(errors.BenchmarkInitError, ValueError):
    """Scripts catch the first of these for a source, and the second for bitcode."""


class NoProgram(LookupError, ValueError):
    """Scripts catch the first of these for an unknown name, and the second for a bad parameter."""


class ConnectionOpts(SimpleNamespace):
    """Takes any settings. None has an effect, since burnish restarts and retries by itself."""


@contextlib.contextmanager
def _faults(bad_input: type[Exception] = ValueError, prefix: str = "") -> Iterator[None]:
    try:
        yield
    except burnish.errors.Error as error:
        raise _translated(error, bad_input)(f"{prefix}{error}") from None


def _translated(error: Exception, bad_input: type[Exception]) -> type[Exception]:
    if isinstance(error, burnish.errors.ClosedError):
        return errors.ServiceIsClosed
    if isinstance(error, burnish.errors.InputError):
        return bad_input
    if isinstance(error, burnish.errors.ServerDiedError | burnish.errors.ReplayError):
        return errors.ServiceTransportError
    return errors.ServiceError


class Connection:
    """`env.service`: a session of llvm-v0, which replays its episode if the server dies."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self.options = dict(options)
        with _faults():
            self._session = Session("llvm-v0", options)

    @property
    def actions(self) -> list[str]:
        return list(self._session.spec.action.labels)

    @property
    def labels(self) -> dict[str, list[str]]:
        """The names of the features of each observation."""
        return {name: list(s.labels) for name, s in self._session.spec.observations.items()}

    @property
    def closed(self) -> bool:
        return self._session.closed

    def reset(self, task: str, name: str) -> None:
        with _faults(BadProgram, "" if task == name else f"{name}: "):
            self._session.reset(task=task)

    def step(self, actions: list[int], observe: list[str]) -> tuple[list[Any], bool]:
        """Returns the observations, and whether the IR is as it was. Raises only ServiceError."""
        try:
            if not actions:
                return self._session.observe_all(observe), True
            step = self._session.step(actions, observe)
            if step.observe_error:
                raise errors.ServiceError(str(step.observe_error))
        except burnish.errors.Error as error:
            raise _translated(error, errors.ServiceError)(str(error)) from None
        if step.failure:
            raise errors.ServiceError(step.failure)
        return list(step.observed), step.no_effect

    def behaviour_fault(self, task: str, commandline: str) -> str:
        """Runs a program before and after some passes, and says what differs, if anything."""
        request = pb.ValidateRequest(benchmark=task, commandline=commandline)
        with _faults():
            reply = pb.ValidateResponse.FromString(self._session.call("Validate", request))
        return reply.replay_error or reply.behaviour_error

    def fork(self) -> "Connection":
        twin = copy.copy(self)
        with _faults():
            twin._session = self._session.fork()
        return twin

    def close(self) -> None:
        self._session.close()


def _call(method: str, bad_input: type[Exception] = ValueError, **fields: Any) -> Any:
    with _faults(bad_input):
        reply = _client.default()._call(method, getattr(pb, f"{method}Request")(**fields))
    return getattr(pb, f"{method}Response").FromString(reply)


@functools.cache
def compiler(clang: str = "") -> pb.GetCompilerResponse:
    found: pb.GetCompilerResponse = _call("GetCompiler", errors.ServiceInitError, clang=clang)
    return found


def datasets() -> list[DatasetRow]:
    return list(_call("ListDatasets").datasets)


def install(dataset: str) -> None:
    logging.getLogger(__name__).warning("Downloading %s", dataset)
    try:
        _call("InstallDataset", errors.ServiceError, dataset=dataset)
    except errors.ServiceError as error:
        raise errors.DownloadFailed(
            f"{error}\nBURNISH_CORPUS_MIRROR can name a folder that holds the dataset's files. "
            "benchmark://builtin-v0 and your own programs need no download."
        ) from None


def uninstall(dataset: str) -> None:
    _call("RemoveDataset", dataset=dataset)


def programs(dataset: str, offset: int, limit: int = 0) -> tuple[list[str], int]:
    """Returns a page of a dataset's programs, and the number of them all."""
    page = _call(
        "ListPrograms", errors.DatasetInitError, dataset=dataset, offset=offset, limit=limit
    )
    return list(page.programs), page.total


def find_program(uri: str) -> tuple[str, bool]:
    """Returns a program's full name, and whether it can run."""
    program = _call("GetProgram", NoProgram, task=uri)
    return program.task, program.runnable


def bitcode_of(task: str) -> bytes:
    return bytes(_call("GetProgram", BadProgram, task=task, bitcode=True).bitcode)


def put_bitcode(bitcode: bytes) -> str:
    """Returns a task that stands for this bitcode."""
    return str(_call("PutProgram", BadProgram, name="program.bc", data=bitcode).task)
