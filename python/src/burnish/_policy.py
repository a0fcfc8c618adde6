"""`load_policy`: a trained policy that acts on NumPy arrays, through the code that `eval` runs."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from burnish import _batch, _client, _command, _view
from burnish._command import StrPath
from burnish._link import Link, LostError
from burnish._proto import burnish_pb2 as pb
from burnish._session import Session
from burnish.errors import InputError, UnsupportedError

# Rows in one call. It bounds the server's memory, and is within its default limits.
_ROWS = 1024


def load_policy(
    path: StrPath,
    env: str | gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any] | None = None,
    *,
    onnx_actions: Literal["clip", "scale"] | None = None,
    task: str | None = None,
) -> Policy:
    """Reads a policy or a checkpoint that burnish trained, or an ONNX actor.

    `env`, one of burnish's or its name, is what the policy is to act in. Moves and features are
    then matched by label, as `burnish eval` matches them, and `flat_actions` is followed. Without
    it the spaces are those of training. An ONNX actor needs it, and its file must stay in place.

    A policy with a head for each of several `tasks` acts with that of `task`, or else of `env` if
    its episodes are all of one. Otherwise give `predict` each episode's `info["task"]`.
    """
    request = pb.LoadPolicyRequest(onnx_actions=onnx_actions, task=task)
    file, flat = Path(path), False
    try:
        with file.open("rb") as opened:
            # A safetensors file has a header's length, and then that JSON object.
            if (head := opened.read(9))[8:] == b"{":
                request.data = head + opened.read()
            else:
                request.path = str(file.absolute())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    if env is not None:
        if isinstance(env, str):
            session = Session(env.removeprefix("burnish/"))
            session.close()
        else:
            bare: Any = getattr(env, "unwrapped", None)
            session = getattr(bare, "_sessions", [getattr(bare, "_session", None)])[0]
            if not isinstance(session, Session):
                raise InputError("env must be one of burnish's or its name; for another, omit it")
            flat = bare._actions.flat
        request.observation.CopyFrom(session.spec.message.observation)
        request.action.CopyFrom(session.spec.action)
    try:
        policy = Policy(request, flat)
        if env is not None and not task and len(policy.tasks) > 1:
            request.task = _only_task(session)
            policy = Policy(request, flat)
        return policy
    except InputError as error:
        if request.path:
            raise
        raise type(error)(f"{file}: {error}") from None


def _only_task(like: Session) -> str:
    """Returns the task of an environment's episodes, or "" if its seeds go round several."""
    session = Session(like.name, like.options, like.client)
    try:
        tasks = set()
        for seed in (0, 1):
            first = session.reset(seed)
            # A compiler's task is the objective that a metric names, whatever the program.
            named = [name.removeprefix("task:") for name in first.metrics if name[:5] == "task:"]
            tasks.add(named[0] if named else first.task or like.name)
    finally:
        session.close()
    return tasks.pop() if len(tasks) == 1 else ""


class Policy:
    """What `load_policy` and `train` return. Threads may share it, and it can be pickled."""

    def __init__(self, request: pb.LoadPolicyRequest, flat: bool) -> None:
        self._request, self._flat = request, flat
        self._client = _client.default()
        self._loading, self._pid = threading.Lock(), os.getpid()
        self._loaded: tuple[Link, pb.LoadPolicyResponse] | None = None
        self._about = about = self._client._run(self._load)
        self.algorithm: str = about.algorithm
        self.env: str = about.environment
        """The environment of its training, if there was one."""
        self.settings: dict[str, str] = dict(sorted(about.settings.items()))
        self.tasks: tuple[str, ...] = tuple(about.tasks)
        """Those that each have a head. It is empty if one head serves every task."""
        self.action_names: tuple[str, ...] = tuple(about.action.labels)
        self.unknown_actions: tuple[str, ...] = tuple(about.unknown)
        """Those that it was not trained with, and takes only when nothing else is legal."""
        self.observation_space = _view.gymnasium_space(about.observation)
        self.action_space = _view.gymnasium_space(about.action)
        if flat:
            self.action_space = gymnasium.spaces.Discrete(about.action.n * about.action.locations)

    def predict(
        self,
        observations: Any,
        masks: ArrayLike | None = None,
        *,
        locations: ArrayLike | None = None,
        deterministic: bool = True,
        seed: int | np.random.Generator | None = None,
        task: str | None = None,
    ) -> Any:
        """Returns an action for one observation, or an array of them for a batch.

        Observations are raw, as an environment gives them. `masks` are its `action_masks()` or
        `info["action_mask"]`. Where an action has a location, give `info["locations"]` instead.
        Unless `deterministic`, actions are drawn, though a policy of Q-values takes the best.
        `task` chooses among `tasks` for all rows, in place of `load_policy`'s choice.
        """
        batch, space = _batch.Batch(self._about.observation, observations), self._about.action
        random = None if deterministic else np.random.default_rng(seed)
        replies = list(self._ask(batch, masks, locations, task, random=random))
        if space.kind == "floats":
            actions = _join([r.floats for r in replies], "<f4").reshape(batch.count, *space.shape)
        else:
            actions = _join([r.indices for r in replies], "<i8")
        if space.locations:
            where = _join([r.locations for r in replies], "<i8")
            pairs = np.stack([actions, where], axis=1)
            actions = actions * space.locations + where if self._flat else pairs
        return actions[0] if batch.single else actions

    def q_values(
        self,
        observations: Any,
        masks: ArrayLike | None = None,
        *,
        locations: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        task: str | None = None,
    ) -> NDArray[np.float32]:
        """Returns the value of each action, in the units of the scaled reward; -inf if illegal.

        A row is choices by locations where an action has both. For continuous actions it is one
        number: the critics' least value of `actions`, or else of the policy's own.
        """
        if self._about.scores != "q_values":
            other = "; it has log_probs" if self._about.scores else ""
            raise UnsupportedError(f"{self!r} gives no Q-values{other}")
        return self._scores(observations, masks, locations, actions, task)

    def log_probs(
        self,
        observations: Any,
        masks: ArrayLike | None = None,
        *,
        locations: ArrayLike | None = None,
        task: str | None = None,
    ) -> NDArray[np.float32]:
        """Returns the logarithm of each discrete action's probability, laid out as `q_values`."""
        if self._about.scores != "log_probabilities":
            other = "; it has q_values" if self._about.scores else ""
            raise UnsupportedError(f"{self!r} gives no probabilities of actions{other}")
        return self._scores(observations, masks, locations, None, task)

    def save(self, path: StrPath) -> None:
        """Writes the policy's file, whole or not at all."""
        if self._request.path:
            raise UnsupportedError(f"an ONNX actor is not saved; it is in {self._request.path}")
        file = Path(path).resolve()
        try:
            with tempfile.TemporaryDirectory(prefix=".burnish-python-", dir=file.parent) as folder:
                self._file(Path(folder, "policy")).replace(file)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None

    def export_onnx(self, path: StrPath) -> None:
        """Writes the actor as an ONNX model, as `burnish policy export` does."""
        with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
            file = self._file(Path(folder, "policy.safetensors"))
            flags = _command.flags(output=path, task=self._request.task or None)
            _command.run(["policy", "export", *flags], [str(file)])

    def __repr__(self) -> str:
        where = f" of {self.env}" if self.env else ""
        return f"<burnish.Policy, {self.algorithm or 'ONNX'}{where}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._request.SerializeToString(), self._flat)

    def _file(self, spare: Path) -> Path:
        """Returns a file that holds the policy: an ONNX actor's own, or else `spare`."""
        if self._request.path:
            return Path(self._request.path)
        with spare.open("wb") as file:
            file.write(self._request.data)
            file.flush()
            os.fsync(file.fileno())
        return spare

    def _scores(
        self,
        observations: Any,
        masks: Any,
        locations: Any,
        actions: ArrayLike | None,
        task: str | None,
    ) -> NDArray[np.float32]:
        batch, space = _batch.Batch(self._about.observation, observations), self._about.action
        shape = [n for n in (space.n, space.locations) if n]
        if actions is not None:
            if space.kind != "floats":
                raise InputError("every discrete action is rated, so leave out actions=")
            given = _batch.numbers(actions, "<f4", "actions")
            if given.size != batch.count * np.prod(space.shape):
                wanted = batch.count, *space.shape
                raise InputError(f"actions has the shape {given.shape}, and needs {wanted}")
            actions = given.reshape(batch.count, *space.shape)
        replies = self._ask(batch, masks, locations, task, scores=True, actions=actions)
        scores = _join([reply.scores for reply in replies], "<f4")
        scores = scores.reshape(batch.count, *[space.n * space.locations] if self._flat else shape)
        return scores.reshape(scores.shape[1:]) if batch.single else scores

    def _ask(
        self,
        batch: _batch.Batch,
        masks: ArrayLike | None,
        locations: ArrayLike | None,
        task: str | None,
        random: np.random.Generator | None = None,
        scores: bool = False,
        actions: Any = None,
    ) -> Iterator[pb.PredictResponse]:
        places = _batch.places(self._about.action, batch.count, masks, locations)
        for first in range(0, batch.count, _ROWS):
            request, part = pb.PredictRequest(scores=scores, task=task), slice(first, first + _ROWS)
            batch.put(request, part)
            if places is not None:
                request.masks.legal = (places[part] > 0).tobytes()
                if self._about.action.locations:
                    request.masks.locations = places[part].tobytes()
            if random is not None:
                request.sample, request.seed = True, int(random.integers(2**63))
            if actions is not None:
                request.actions = actions[part].tobytes()
            try:
                yield self._predict(request)
            except InputError as error:
                if not first:
                    raise
                raise type(error)(f"counting from row {first}: {error}") from None

    def _predict(self, request: pb.PredictRequest) -> pb.PredictResponse:
        def attempt(link: Link) -> bytes:
            request.policy = self._load(link).policy
            try:
                return link.call("Predict", request)
            except LostError:
                self._loaded = None
                raise

        return pb.PredictResponse.FromString(self._client._run(attempt))

    def _load(self, link: Link) -> pb.LoadPolicyResponse:
        """Puts the policy on the server, again if that is a new one or this process a fork."""
        if self._pid != os.getpid():
            self._loading, self._pid = threading.Lock(), os.getpid()
        with self._loading:
            loaded = self._loaded
            if loaded is None or loaded[0] is not link:
                self._request.bound = True
                about = pb.LoadPolicyResponse.FromString(link.call("LoadPolicy", self._request))
                weakref.finalize(self, link.release, about.policy).atexit = False
                loaded = self._loaded = link, about
            return loaded[1]


def _unpickle(request: bytes, flat: bool) -> Policy:
    return Policy(pb.LoadPolicyRequest.FromString(request), flat)


def _join(parts: list[bytes], dtype: str) -> NDArray[Any]:
    return np.frombuffer(bytearray().join(parts), dtype)
