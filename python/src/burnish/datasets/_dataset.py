"""Episodes in memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gymnasium import Space
from numpy.typing import NDArray

from burnish._command import StrPath


@dataclass(eq=False, repr=False)
class Episode:
    """T steps. `observations` and `infos` have T+1 rows: the last is what was shown at the end.

    A Dict space's rows are a dict of arrays and a Tuple's a tuple. Texts and graphs are lists.
    """

    observations: Any
    actions: Any
    rewards: NDArray[Any]
    terminated: bool
    """No later reward exists. Otherwise the episode was cut short, and a learner bootstraps."""
    truncated: bool = False
    """It reached a limit. One that has not terminated is always truncated."""
    infos: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    task: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.truncated = self.truncated or not self.terminated

    def __len__(self) -> int:
        return len(self.rewards)

    def __repr__(self) -> str:
        return f"<Episode of {len(self)} steps, {'terminated' if self.terminated else 'truncated'}>"


@dataclass(eq=False, repr=False)
class Dataset:
    """Episodes and their spaces. `dataclasses.replace(dataset, episodes=...)` makes a subset."""

    episodes: list[Episode]
    observation_space: Space[Any]
    action_space: Space[Any]
    metadata: dict[str, Any] = field(default_factory=dict)
    """Minari's, such as "env_spec". Under "burnish" are the exact spaces, with their labels."""
    notes: list[str] = field(default_factory=list)
    """What a conversion left out or assumed."""

    def save(self, path: StrPath, *, overwrite: bool = False) -> Path:
        """Writes a folder that burnish and Minari read, whole or not at all, and returns it.

        It is checked as `burnish train` would check it. `overwrite` replaces a dataset that
        burnish wrote, and nothing else.
        """
        from burnish.datasets._write import write

        return write(self, self.episodes, path, overwrite)

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __getitem__(self, index: int) -> Episode:
        return self.episodes[index]

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} episodes with {sum(map(len, self))} steps>"
