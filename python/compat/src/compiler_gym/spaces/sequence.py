"""Spaces of values whose length varies."""

from collections.abc import Collection
from typing import Any

import numpy as np
from gym import Space

from compiler_gym.spaces.scalar import Scalar, fits

SizeRange = tuple[int, int | None]


def _has_size(x: object, size_range: SizeRange) -> bool:
    least, most = size_range
    return isinstance(x, Collection) and least <= len(x) and (most is None or len(x) <= most)


class Sequence(Space):
    """Text, bytes or a list of numbers. `opaque_data_format` says how to read what it holds."""

    def __init__(
        self,
        name: str,
        size_range: SizeRange = (0, None),
        dtype: Any = bytes,
        opaque_data_format: str | None = None,
        scalar_range: Scalar | None = None,
    ) -> None:
        super().__init__()
        self.name, self.size_range, self.dtype = name, size_range, dtype
        self.opaque_data_format, self.scalar_range = opaque_data_format, scalar_range

    def sample(self) -> Any:
        raise NotImplementedError(f"the space {self.name} has no distribution to draw from")

    def contains(self, x: Any) -> bool:
        if not _has_size(x, self.size_range):
            return False
        if self.dtype is str or self.dtype is bytes:
            return isinstance(x, self.dtype)
        if self.scalar_range is not None:
            return all(map(self.scalar_range.contains, x))
        kinds = {x.dtype} if isinstance(x, np.ndarray) else set(map(type, x))
        return all(fits(kind, self.dtype) for kind in kinds)

    def _identity(self) -> tuple[object, ...]:
        content = np.dtype(self.dtype), self.opaque_data_format, self.scalar_range
        return self.name, tuple(self.size_range), content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._identity() == other._identity()

    def __repr__(self) -> str:
        return f"Sequence({self.name}, {np.dtype(self.dtype).name}, size_range={self.size_range})"


class Permutation(Sequence):
    """The orders of the integers in a range."""

    def __init__(self, name: str, scalar_range: Scalar) -> None:
        low, high = scalar_range.min, scalar_range.max
        if np.dtype(scalar_range.dtype).kind not in "iu" or low is None or high is None:
            raise TypeError(f"the permutation {name} needs a bounded range of integers")
        self._items = np.arange(low, high + 1, dtype=scalar_range.dtype)
        size = len(self._items)
        super().__init__(name, (size, size), scalar_range.dtype, scalar_range=scalar_range)

    def sample(self) -> Any:
        return self.np_random.permutation(self._items)


class SpaceSequence(Space):
    """A list of points of another space."""

    def __init__(self, name: str, space: Space, size_range: SizeRange = (0, None)) -> None:
        super().__init__()
        self.name, self.space, self.size_range = name, space, size_range

    def sample(self) -> list[Any]:
        least, most = self.size_range
        size = least if most is None else self.np_random.choice(range(least, most + 1))
        return [self.space.sample() for _ in range(size)]

    def contains(self, x: Any) -> bool:
        return _has_size(x, self.size_range) and all(map(self.space.contains, x))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SpaceSequence)
            and (self.name, self.space) == (other.name, other.space)
            and tuple(self.size_range) == tuple(other.size_range)
        )
