"""The Gymnasium environment."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from burnish import _view
from burnish._client import Client
from burnish._session import open_limited
from burnish._values import Step
from burnish.errors import ActionError, OptionError

_Transition = tuple[Any, float, bool, bool, dict[str, Any]]


class Env(gymnasium.Env[Any, Any]):
    """One of burnish's environments, from `burnish.make`.

    A call that is refused leaves the episode as it was, and Ctrl-C leaves it before or after a
    whole step. It can be pickled or copied mid-episode, and survives the death of its server.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        name: str,
        *,
        client: Client | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        flat_actions: bool = False,
        **options: object,
    ) -> None:
        self._session = open_limited(name, options, client, max_episode_steps)
        spec = self._session.spec
        self._actions = _view.Actions(spec.action, flat_actions)
        self.action_space = self._actions.space(spec)
        self.observation_space = _view.gymnasium_space(spec.observation)
        self.metadata = {**self.metadata, "render_modes": _view.render_modes(spec, render_mode)}
        self.render_mode = render_mode

    @property
    def action_names(self) -> list[str]:
        """The name of each choice, or of each element of a continuous action."""
        return list(self._session.spec.action.labels)

    @property
    def observation_names(self) -> list[str]:
        """What `observe` can compute."""
        return list(self._session.spec.observations)

    @property
    def reward_names(self) -> list[str]:
        """What `total_reward` can compute."""
        return list(self._session.spec.rewards)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode. options={"task": ...} names its program, model or goal.

        A seed gives the episode that it gives in Go. Without one, np_random draws it.
        """
        task = _view.task_of(options)
        if seed is None:
            seed = draw_seed(self.np_random)
        else:
            seed = check_seed(seed)
            super().reset(seed=seed)
        observation, *_, info = self._show(self._session.reset(seed, task))
        return observation, info

    def step(self, action: Any) -> _Transition:
        """Take an element of action_space, or the action that one of action_names stands for."""
        return self._show(self._session.step((self._actions.unflatten(action),)))

    def steps(self, actions: Iterable[Any]) -> _Transition:
        """Take several actions as one step. Only the last state is costed and observed."""
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise ActionError(f"steps takes a list of actions, not {actions!r}")
        return self._show(self._session.step(map(self._actions.unflatten, actions)))

    def undo(self) -> tuple[Any, dict[str, Any]]:
        """Take back the last step, even one that ended the episode, and show the state before."""
        observation, *_, info = self._show(self._session.undo())
        return observation, info

    def fork(self) -> Env:
        """Return an independent copy of the episode so far, as copy.deepcopy does."""
        self._session.running()
        return copy.deepcopy(self)

    def observe(self, name: str) -> Any:
        """Compute one of observation_names for the current state."""
        return self._session.observe(str(name))

    def total_reward(self, name: str | None = None) -> float:
        """Compute the sum of one of reward_names since the reset; by default the steps' own."""
        if not (name := name or self._session.spec.reward):
            raise OptionError(f"steps have no reward; name one of {', '.join(self.reward_names)}")
        return self._session.total(str(name))

    def action_masks(self) -> NDArray[np.bool_]:
        """Mark the legal actions, in the form that sb3-contrib's MaskablePPO takes.

        With locations, the marks of the choices are followed by those of the locations that any
        choice has. Only flat_actions gives a mask that is exact for every pair.
        """
        return self._actions.masks(self._session.running().mask)

    def sample_action(self) -> Any:
        """Draw a legal action with the generator of action_space."""
        if not self._actions.count:
            return self.action_space.sample()
        return self._actions.sample(self._session.running().mask, self.action_space.np_random)

    def render(self) -> Any:
        """Return the state as text for "ansi", print that for "human", or return its picture."""
        return _view.render(self._session, self.render_mode)

    def close(self) -> None:
        """Free the environment on the server, as garbage collection also does."""
        self._session.close()

    def _show(self, step: Step) -> _Transition:
        if self.render_mode == "human":
            self.render()
        info = self._actions.info(step)
        return _view.observation(step), step.reward, step.terminated, step.truncated, info

    def __str__(self) -> str:
        return f"<burnish.Env {self._session.name}>"

    __repr__ = __str__


def check_seed(seed: object) -> int:
    """Return a seed as an int, which it may not be if it comes from NumPy."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise OptionError(f"seed={seed!r}: give a whole number that is not negative")
    return int(seed)


def draw_seed(random: np.random.Generator) -> int:
    """Draw the seed of an episode."""
    return int(random.integers(1 << 63))


def unlimited(name: str, **arguments: Any) -> Env:
    """The entry point for gymnasium.make, which limits episodes with a wrapper of its own."""
    return Env(name, max_episode_steps=-1, **arguments)
