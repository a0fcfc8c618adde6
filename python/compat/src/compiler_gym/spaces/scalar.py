"""A space of single numbers."""

import math
from typing import Any

import numpy as np
from gym import Space


def fits(kind: Any, dtype: Any) -> bool:
    """Whether every value of one type is a value of another."""
    if isinstance(kind, type) and isinstance(dtype, type) and issubclass(kind, dtype):
        return True
    source, target = np.dtype(kind), np.dtype(dtype)
    if source.kind in "iu" and target.kind == "f":
        return bool(source.itemsize < target.itemsize)  # NumPy lets int64 lose digits in float64
    return target.kind in "biuf" and bool(np.can_cast(source, target))


class Scalar(Space):
    """A number of one type. A bound of None is no bound."""

    def __init__(
        self, name: str, min: float | None = None, max: float | None = None, dtype: Any = np.float64
    ) -> None:
        super().__init__(shape=())
        self.name, self.min, self.max, self.dtype = name, min, max, dtype

    def _bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    def sample(self) -> Any:
        """Draws uniformly. A missing bound is taken as 0 or 1, or as 1 away from the other."""
        low, high = self._bounds()
        if math.isinf(low):
            low = min(0, high - 1)
        if math.isinf(high):
            high = low + 1
        value = self.np_random.uniform(low, high)
        return self.dtype(value) if callable(self.dtype) else self.dtype.type(value)

    def contains(self, x: Any) -> bool:
        low, high = self._bounds()
        return fits(type(x), self.dtype) and bool(low <= x <= high)

    def _identity(self) -> tuple[object, ...]:
        return self.name, self.min, self.max, np.dtype(self.dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scalar) and self._identity() == other._identity()

    def __repr__(self) -> str:
        kind = str(getattr(self.dtype, "__name__", self.dtype))
        return kind if self.min is self.max is None else "{}<{},{}>".format(kind, *self._bounds())
