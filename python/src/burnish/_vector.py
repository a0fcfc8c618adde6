"""Many environments that the server steps in parallel, with one request a step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array
from numpy.typing import NDArray

from burnish import _view
from burnish._client import Client
from burnish._env import check_seed, draw_seed
from burnish._episode import Move, Start
from burnish._session import advance_all, open_limited
from burnish._values import Step, step_of
from burnish.errors import ActionError, Error, OptionError


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, NDArray[Any]]):
    """The native vector form of an environment, from `gymnasium.make_vec`.

    It gives what SyncVectorEnv gives, except that a task named at a reset also holds for the
    automatic resets that follow, and that no step is both terminated and truncated. The other
    arguments are those of `burnish.make`.
    """

    def __init__(
        self,
        name: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        client: Client | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        flat_actions: bool = False,
        **options: object,
    ) -> None:
        if not isinstance(num_envs, int | np.integer) or num_envs < 1:
            raise OptionError(f"num_envs={num_envs!r}: give a positive number")
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = ", ".join(mode.value for mode in AutoresetMode)
            raise OptionError(f"autoreset_mode={autoreset_mode!r}: give one of {modes}") from None
        self.num_envs = int(num_envs)
        self._sessions = []
        try:
            for _ in range(num_envs):
                self._sessions.append(open_limited(name, options, client, max_episode_steps))
        except BaseException:
            self.close_extras()  # a traceback would hold them, and so keep the server full
            raise
        spec = self._sessions[0].spec
        self._actions = _view.Actions(spec.action, flat_actions)
        self.single_action_space = self._actions.space(spec)
        self.single_observation_space = _view.gymnasium_space(spec.observation)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": _view.render_modes(spec, render_mode),
            "render_fps": 10,
        }
        self.render_mode = render_mode
        self._randoms = [seeding.np_random()[0] for _ in self._sessions]
        self._tasks = [""] * self.num_envs

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start episodes. One seed s stands for s, s + 1 and so on.

        options may have "task", which is one task or a list with one for each environment, and
        "reset_mask", which marks the environments to reset.
        """
        tasks = self._each("task", _view.task_of(options, "reset_mask"))
        seeds = self._each("seed", seed)
        if isinstance(seed, int | np.integer):
            seeds = [check_seed(seed) + i for i in range(self.num_envs)]
        chosen = self._each("reset_mask", (options or {}).get("reset_mask", True))
        starts = {}
        for i, session in enumerate(self._sessions):
            if not chosen[i]:
                session.running()
            elif seeds[i] is None:
                starts[i] = session.start(draw_seed(self._randoms[i]), tasks[i])
            else:
                starts[i] = session.start(check_seed(seeds[i]), tasks[i])
                self._randoms[i] = seeding.np_random(int(seeds[i]))[0]
        self._advance(starts)
        steps = self._steps()
        return self._observations(steps), self._infos(steps, list(starts), {})

    def step(
        self, actions: Any
    ) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        """Take an action in each environment. If one is outside the space, none is taken."""
        if hasattr(actions, "tolist"):
            actions = actions.tolist()
        if not isinstance(actions, list | tuple) or len(actions) != self.num_envs:
            raise ActionError(f"give one action for each of the {self.num_envs} environments")
        moves: dict[int, Move] = {}
        for i, session in enumerate(self._sessions):
            shown = session.running()
            if (shown.terminated or shown.truncated) and (
                self.autoreset_mode is not AutoresetMode.DISABLED
            ):
                moves[i] = self._next_start(i)
                continue
            try:
                moves[i] = session.check((self._actions.unflatten(actions[i]),))
            except Error as error:
                raise _numbered(i, error) from None
        self._advance(moves)

        steps = self._steps()
        rewards = np.array([step.reward for step in steps])
        terminated = np.array([step.terminated for step in steps])
        truncated = np.array([step.truncated for step in steps])
        infos: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (terminated | truncated).any():
            ended = np.flatnonzero(terminated | truncated).tolist()
            for i in ended:
                last, info = _view.observation(steps[i]), self._actions.info(steps[i])
                infos = self._add_info(infos, {"final_obs": last, "final_info": info}, i)
            self._advance({i: self._next_start(i) for i in ended})
            steps = self._steps()
        infos = self._infos(steps, list(moves), infos)
        return self._observations(steps), rewards, terminated, truncated, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Return a row of `Env.action_masks` for each environment."""
        return np.stack([self._actions.masks(s.running().mask) for s in self._sessions])

    def sample_action(self) -> Any:
        """Draw a legal action for each environment with the generator of action_space."""
        if not self._actions.count:
            return self.action_space.sample()
        random = self.action_space.np_random
        return np.array([self._actions.sample(s.running().mask, random) for s in self._sessions])

    def render(self) -> tuple[Any, ...]:
        """Return `Env.render` of each environment."""
        return tuple(_view.render(session, self.render_mode) for session in self._sessions)

    def close_extras(self, **_: Any) -> None:
        """Free the environments on the server."""
        for session in self._sessions:
            session.close()

    def _each(self, what: str, given: Any) -> list[Any]:
        if not isinstance(given, list | tuple | range | np.ndarray):
            return [given] * self.num_envs
        if len(given) != self.num_envs:
            raise OptionError(f"{what} has {len(given)} elements for {self.num_envs} environments")
        return list(given)

    def _next_start(self, i: int) -> Start:
        return Start(draw_seed(self._randoms[i]), self._tasks[i])

    def _advance(self, moves: dict[int, Any]) -> None:
        faults = advance_all({self._sessions[i]: move for i, move in moves.items()})
        for i, move in moves.items():
            if isinstance(move, Start) and self._sessions[i] not in faults:
                self._tasks[i] = move.task
        for session, error in faults.items():
            raise _numbered(self._sessions.index(session), error)

    def _steps(self) -> list[Step]:
        return [step_of(session.spec, session.running()) for session in self._sessions]

    def _observations(self, steps: list[Step]) -> Any:
        space, values = self.single_observation_space, [_view.observation(s) for s in steps]
        if space.shape is not None:
            return np.array(values, space.dtype)
        if not isinstance(space, gymnasium.spaces.Dict):
            return tuple(values)
        empty: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, values, empty)

    def _infos(self, steps: list[Step], moved: list[int], infos: dict[str, Any]) -> dict[str, Any]:
        each = [self._actions.info(steps[i]) for i in moved]
        if len(moved) == self.num_envs and all(
            info["metrics"].keys() == each[0]["metrics"].keys() for info in each
        ):
            return infos | _columns(each)
        for i, info in zip(moved, each, strict=True):
            infos = self._add_info(infos, info, i)
        return infos


def _columns(infos: list[dict[str, Any]]) -> dict[str, Any]:
    """Do what _add_info does with infos that all have the same keys, several times as fast."""
    columns: dict[str, Any] = {}
    for key, first in infos[0].items():
        values = [info[key] for info in infos]
        if isinstance(first, dict):
            columns[key] = _columns(values)
        else:
            columns[key] = np.array(values, object if isinstance(first, str) else None)
        columns[f"_{key}"] = np.ones(len(infos), np.bool_)
    return columns


def _numbered(i: int, error: Error) -> Error:
    return type(error)(f"environment {i}: {error}")
