"""The record of an episode, from which any server can be brought to the same state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from burnish._proto import burnish_pb2 as pb
from burnish._values import Action


class Start(NamedTuple):
    """The arguments of a reset."""

    seed: int
    task: str


Move = Start | tuple[Action, ...]
"""A reset, or the actions of one step."""


class _Outcome(NamedTuple):
    """What the replay of a step must give again."""

    reward: float
    terminated: bool
    truncated: bool
    no_effect: bool
    illegal: bool


def _outcome(shown: pb.StepResponse) -> _Outcome:
    return _Outcome(shown.reward, shown.terminated, shown.truncated, shown.no_effect, shown.illegal)


class _Trail(NamedTuple):
    """The steps of an episode, last first, so that forks share their past."""

    before: _Trail | None
    actions: tuple[Action, ...]
    outcome: _Outcome


class Episode(NamedTuple):
    """It never changes, so one assignment moves a session on and an interrupt cannot split it."""

    start: Start
    digest: bytes
    trail: _Trail | None
    shown: pb.StepResponse
    """The last reply to a reset, step or undo."""

    def steps(self) -> list[_Trail]:
        """List the steps, first to last."""
        steps, trail = [], self.trail
        while trail is not None:
            steps.append(trail)
            trail = trail.before
        return steps[::-1]

    def undone(self, shown: pb.StepResponse) -> Episode:
        """Return the episode without its last step."""
        assert self.trail is not None
        return self._replace(trail=self.trail.before, shown=shown)

    def replay(self, play: Callable[[Move], pb.StepResponse], deterministic: bool) -> str:
        """Play the episode again, and say where it differs from the first time, if it does."""
        shown = play(self.start)
        if shown.task != self.shown.task:
            return f"its seed now draws {shown.task}"
        if shown.digest != self.digest:
            return "its input, or the compiler, has changed since the reset"
        for number, step in enumerate(self.steps(), 1):
            shown = play(step.actions)
            outcomes = zip(_Outcome._fields, step.outcome, _outcome(shown), strict=True)
            for what, then, now in outcomes:
                if then != now and (deterministic or what != "reward"):
                    return f"step {number} had {what}={then}, and in the replay {now}"
        if shown.mask != self.shown.mask:
            return "the replay ends with other legal actions"
        if deterministic and shown.observation != self.shown.observation:
            return "the replay ends with another observation"
        return ""

    def flatten(self) -> tuple[Any, ...]:
        """Return built-in values, nested no deeper than pickle can go."""
        steps = [(step.actions, tuple(step.outcome)) for step in self.steps()]
        return tuple(self.start), self.digest, steps, self.shown.SerializeToString()


def unflatten(values: tuple[Any, ...]) -> Episode:
    """Reverse Episode.flatten."""
    start, digest, steps, shown = values
    trail = None
    for actions, outcome in steps:
        trail = _Trail(trail, actions, _Outcome(*outcome))
    return Episode(Start(*start), digest, trail, pb.StepResponse.FromString(shown))


def after(episode: Episode | None, move: Move, shown: pb.StepResponse) -> Episode:
    """Return the episode after a move."""
    if isinstance(move, Start):
        return Episode(move, shown.digest, None, shown)
    assert episode is not None
    trail = _Trail(episode.trail, move, _outcome(shown))
    return Episode(episode.start, episode.digest, trail, shown)
