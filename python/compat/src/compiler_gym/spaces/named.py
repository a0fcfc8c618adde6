"""gym's own spaces, with a name that counts in equality."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gym import spaces


class _Named:
    name: str

    def __eq__(self, other: object) -> bool:
        # gym's checks compare these with its plain spaces, which have no name.
        return getattr(other, "name", self.name) == self.name and bool(super().__eq__(other))


class Box(_Named, spaces.Box):
    """An array with bounds."""

    def __init__(
        self,
        low: Any,
        high: Any,
        name: str,
        shape: Iterable[int] | None = None,
        dtype: Any = np.float32,
    ) -> None:
        spaces.Box.__init__(self, low, high, shape, dtype)
        self.name = name


class Discrete(_Named, spaces.Discrete):
    """The integers from 0 to n - 1."""

    def __init__(self, n: int, name: str) -> None:
        spaces.Discrete.__init__(self, n)
        self.name = name


class Dict(_Named, spaces.Dict):
    """Spaces by key."""

    def __init__(self, spaces: Any, name: str) -> None:
        super(_Named, self).__init__(spaces)
        self.name = name


class Tuple(_Named, spaces.Tuple):
    """Spaces by position."""

    def __init__(self, spaces: Any, name: str) -> None:
        super(_Named, self).__init__(spaces)
        self.name = name
