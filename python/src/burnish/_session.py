"""An episode that outlives its server.

The truth is here: the start of the episode and the steps since. The server's session is a cache
of it. Whenever the two may differ, the next call opens a new session and replays the episode.
That one rule covers a dead server, an expired session, Ctrl-C, os.fork and pickling.
"""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from burnish import _client, _options, _values
from burnish._episode import Episode, Move, Start, after, unflatten
from burnish._link import Link, LostError, exception
from burnish._proto import burnish_pb2 as pb
from burnish._values import Action, Spec, Step
from burnish.errors import (
    ClosedError,
    Error,
    InputError,
    OptionError,
    ReplayError,
    ResetNeededError,
    TaskError,
)

_T = TypeVar("_T")

_PICKLE_VERSION = 1


class _Handle:
    """A session on a server, which is closed when this is collected."""

    def __init__(self, link: Link, name: str, holds: Episode | None = None) -> None:
        self.link, self.name = link, name
        self.holds = holds
        # Set from the sending of a change until its reply is recorded.
        self.in_doubt = False
        self.release = weakref.finalize(self, link.release, name)
        self.release.atexit = False  # hanging up frees them all


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


class Session:
    """One environment and its episode. Calls from several threads take turns."""

    _handle: _Handle | None

    def __init__(
        self,
        name: str,
        options: Mapping[str, object] | None = None,
        client: _client.Client | None = None,
        step_limit: int = 0,
    ) -> None:
        self.name, self.client = name, client or _client.default()
        declared = declared_options(self.client, name)
        # An environment that runs workers is a compiler's, whose tasks are files.
        self._files = "worker" in declared and not self.client._run(lambda link: link.about.remote)
        texts = _options.options_text(name, options or {}, self._files, self._is_dataset)
        self.options = _options.as_declared(texts, declared)
        self._step_limit = step_limit
        self._begin(None)
        self._handle, spec = self.client._run(self._open)
        self.spec = Spec(spec)

    def _begin(self, episode: Episode | None) -> None:
        self.closed = False
        self._episode = episode
        self._handle = None
        self._turn = threading.RLock()
        _sessions.add(self)

    @property
    def shown(self) -> pb.StepResponse | None:
        """The last reply to a reset, step or undo, which must not be changed."""
        return None if self._episode is None else self._episode.shown

    @property
    def last(self) -> Step | None:
        """The last reset, step or undo."""
        shown = self.shown
        return None if shown is None else _values.step_of(self.spec, shown)

    @property
    def actions(self) -> list[Action]:
        """The actions since the reset, without those that were undone."""
        steps = [] if self._episode is None else self._episode.steps()
        return [action for step in steps for action in step.actions]

    def start(self, seed: int, task: object) -> Start:
        """Check the arguments of a reset."""
        return Start(seed % (1 << 64), _options.task_text(task, self._files, self._is_dataset))

    def _is_dataset(self, name: str) -> bool:
        reply = self.client._call("ListDatasets", pb.ListDatasetsRequest())
        datasets = pb.ListDatasetsResponse.FromString(reply).datasets
        return any(dataset.name.partition("://")[2] == name for dataset in datasets)

    def check(self, actions: Iterable[Any]) -> tuple[Action, ...]:
        """Check the actions of a step, and that there is an episode to take them in."""
        shown = self.running()
        if shown.terminated or shown.truncated:
            raise ResetNeededError("the episode has ended: call reset() before the next step")
        return tuple([_values.check_action(self.spec.action, action) for action in actions])

    def running(self) -> pb.StepResponse:
        """Return `shown`, or raise the error of a call that needs an episode."""
        self._check_open()
        if self._episode is None:
            raise ResetNeededError("no episode has started: call reset() first")
        return self._episode.shown

    def reset(self, seed: int = 0, task: object = "", observe: Sequence[str] = ()) -> Step:
        """Start an episode, and compute the named observations of its first state."""
        with self._turn:
            return self._advance(self.start(seed, task), observe)

    def step(self, actions: Iterable[Any], observe: Sequence[str] = ()) -> Step:
        """Take any number of actions as one step, and compute the named observations after it."""
        with self._turn:
            return self._advance(self.check(actions), observe)

    def _advance(self, move: Move, observe: Sequence[str]) -> Step:
        starts = isinstance(move, Start)

        def attempt(handle: _Handle) -> pb.StepResponse:
            request = self._request(handle, move)
            if observe:
                request.observations.extend(observe)
            shown = self._change(handle, "Reset" if starts else "Step", request)
            self._record(handle, after(self._episode, move, shown))
            return shown

        try:
            shown = self._run(attempt, replay=not starts)
        except InputError as error:
            raise _of_reset(error) if starts else error from None
        return _values.step_of(self.spec, shown, observe)

    def undo(self) -> Step:
        """Take back the last step."""

        def attempt(handle: _Handle) -> Step:
            shown = self._change(handle, "Undo", pb.UndoRequest(session=handle.name))
            assert self._episode is not None
            self._record(handle, self._episode.undone(shown))
            return _values.step_of(self.spec, shown)

        self.running()
        return self._run(attempt)

    def observe(self, name: str) -> Any:
        """Compute one of spec.observations."""
        return self.observe_all([name])[0]

    def observe_all(self, names: Sequence[str]) -> list[Any]:
        """Compute several observations with one request."""
        self.running()
        reply = self.call("Observe", pb.ObserveRequest(observations=names))
        values = zip(names, pb.ObserveResponse.FromString(reply).observations, strict=True)
        return [_values.value_of(self.spec.observations[name], value) for name, value in values]

    def total(self, reward: str) -> float:
        """Compute the sum of one of spec.rewards since the reset."""
        self.running()
        reply = self.call("Observe", pb.ObserveRequest(returns=[reward]))
        return pb.ObserveResponse.FromString(reply).returns[0]

    def call(self, method: str, request: Any) -> bytes:
        """Make a call that leaves the episode as it is. The request's session is filled in."""

        def attempt(handle: _Handle) -> bytes:
            request.session = handle.name
            return handle.link.call(method, request)

        return self._run(attempt)

    def fork(self) -> Session:
        """Return an independent copy. If the server cannot make one, its first call replays."""
        with self._turn:
            self._check_open()
            twin = object.__new__(Session)
            twin.__dict__.update(self.__dict__)
            twin._begin(self._episode)

            def attempt(handle: _Handle) -> _Handle:
                reply = handle.link.call("Fork", pb.ForkRequest(session=handle.name, bound=True))
                return _Handle(handle.link, pb.ForkResponse.FromString(reply).session, handle.holds)

            if self.spec.forkable:
                twin._handle = self._run(attempt)
            return twin

    def close(self) -> None:
        """Free the session on the server. It may be called again."""
        with self._turn:
            self.closed = True
            self._drop()

    def _check_open(self) -> None:
        if self.closed:
            raise ClosedError(f"the environment {self.name} has been closed")

    def _drop(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            handle.release()

    def _run(self, attempt: Callable[[_Handle], _T], replay: bool = True) -> _T:
        def on(link: Link) -> _T:
            handle = self._ready(link, replay)
            try:
                return attempt(handle)
            except LostError:
                handle.in_doubt = True
                raise

        with self._turn:
            return self.client._run(on)

    def _ready(self, link: Link, replay: bool) -> _Handle:
        """Return a session on that server, which with replay is at the end of the episode."""
        self._check_open()
        handle = self._handle
        if handle is None or handle.link is not link or handle.in_doubt:
            # A new one, since an interrupted request may yet reach the old.
            self._drop()
            handle, spec = self._open(link)
            own = self.spec.message
            if spec.action != own.action or spec.observation != own.observation:
                raise ReplayError(f"{self.name} has other spaces on this server; make it again")
            self._handle = handle
        if replay and self._episode is not None and handle.holds is not self._episode:
            self._replay(handle, self._episode)
        return handle

    def _open(self, link: Link) -> tuple[_Handle, pb.Spec]:
        request = pb.OpenRequest(
            environment=self.name, options=self.options, bound=True, step_limit=self._step_limit
        )
        reply = pb.OpenResponse.FromString(link.call("Open", request))
        return _Handle(link, reply.session), reply.spec

    def _request(self, handle: _Handle, move: Move) -> Any:
        if isinstance(move, Start):
            return pb.ResetRequest(session=handle.name, seed=move.seed, task=move.task)
        request = pb.StepRequest(session=handle.name)
        _values.add_actions(request, self.spec.action, move)
        return request

    def _change(self, handle: _Handle, method: str, request: Any) -> pb.StepResponse:
        handle.in_doubt = True
        try:
            return pb.StepResponse.FromString(handle.link.call(method, request))
        except Error as error:
            handle.in_doubt = isinstance(error, LostError)  # a refused call changes nothing
            raise

    def _record(self, handle: _Handle, episode: Episode) -> None:
        self._episode = handle.holds = episode
        handle.in_doubt = False

    def _replay(self, handle: _Handle, episode: Episode) -> None:
        def play(move: Move) -> pb.StepResponse:
            method = "Reset" if isinstance(move, Start) else "Step"
            return self._change(handle, method, self._request(handle, move))

        try:
            difference = episode.replay(play, self.spec.deterministic)
        except InputError as error:
            difference = str(error)
        if difference:
            raise ReplayError(
                f"the episode of {self.name} on {episode.shown.task} cannot be restored: "
                f"{difference}; call reset() to start another"
            )
        self._record(handle, episode)

    def __deepcopy__(self, _: object) -> Session:
        return self if self.closed else self.fork()

    def __getstate__(self) -> dict[str, Any]:
        state = {key: self.__dict__[key] for key in _PICKLED}
        state.update(version=_PICKLE_VERSION, spec=self.spec.message.SerializeToString())
        if (episode := self._episode) is not None:
            state["episode"] = episode.flatten()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise InputError("a newer burnish pickled this environment; upgrade to load it")
        self._begin(unflatten(state["episode"]) if "episode" in state else None)
        self.__dict__.update({key: state[key] for key in _PICKLED})
        self.spec = Spec(pb.Spec.FromString(state["spec"]))


_PICKLED = ("name", "client", "options", "closed", "_files", "_step_limit")


def _entry(client: _client.Client, name: str) -> pb.Environment:
    entries = client._run(lambda link: link.about.environments)
    return next((entry for entry in entries if entry.name == name), pb.Environment())


def declared_options(client: _client.Client, name: str) -> set[str]:
    """List the options of an environment. One that the server does not list has none."""
    return {option.name for option in _entry(client, name).options}


def open_limited(
    name: str, options: Mapping[str, object], client: _client.Client | None, limit: int | None
) -> Session:
    """Open a session whose episodes end after limit actions: None is its own, and -1 is never."""
    client = client or _client.default()
    if limit is not None and (not isinstance(limit, int) or not (limit == -1 or 0 < limit < 2**31)):
        raise OptionError(f"max_episode_steps={limit!r}: give a positive number, or -1 for none")
    if limit is None:
        return Session(name, options, client, _entry(client, name).step_limit)
    if "max-steps" in declared_options(client, name):
        options = {"max-steps": 0, **options}
    return Session(name, options, client, max(limit, 0))


def _of_reset(error: Error) -> Error:
    return TaskError(*error.args) if type(error) is InputError else error


def advance_all(moves: Mapping[Session, Move]) -> dict[Session, Error]:
    """Reset or step sessions of one client with one request, and return the errors of those."""
    waiting = list(moves)
    faults: dict[Session, Error] = {}

    def attempt(link: Link) -> None:
        while waiting:
            sessions = waiting[: link.about.max_batch or None]
            handles = [s._ready(link, replay=not isinstance(moves[s], Start)) for s in sessions]
            request = pb.BatchRequest()
            for session, handle in zip(sessions, handles, strict=True):
                call, move = request.calls.add(), moves[session]
                part = call.reset if isinstance(move, Start) else call.step
                part.CopyFrom(session._request(handle, move))
                handle.in_doubt = True
            results = pb.BatchResponse.FromString(link.call("Batch", request)).results
            lost: dict[Session, LostError] = {}
            for session, handle, result in zip(sessions, handles, results, strict=True):
                move = moves[session]
                if result.HasField("step"):
                    session._record(handle, after(session._episode, move, result.step))
                elif isinstance(error := exception(result.error), LostError):
                    lost[session] = error
                else:
                    handle.in_doubt = False
                    faults[session] = _of_reset(error) if isinstance(move, Start) else error
            waiting[: len(sessions)] = lost
            if lost:
                raise lost[waiting[0]]

    with contextlib.ExitStack() as turns:
        for session in moves:
            turns.enter_context(session._turn)
        if waiting:
            waiting[0].client._run(attempt)
    return faults


def _leave_parent() -> None:
    # Another thread may have had its turn, and that thread is not in this process.
    for session in list(_sessions):
        session._turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)
