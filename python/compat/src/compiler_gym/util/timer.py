"""A stopwatch for `with` blocks."""

from collections.abc import Callable
from time import perf_counter


def humanize_duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("us", 1e6), ("ms", 1e3)):
        if abs(seconds) * scale < 1000:
            return f"{seconds * scale:.1f}{unit}"
    return f"{seconds:.{3 if abs(seconds) < 60 else 1}f}s"


class Timer:
    """Times a block, and prints the time after it if there is a label."""

    def __init__(self, label: str | None = None, print_fn: Callable[[str], None] = print) -> None:
        self.label = label
        self.print_fn = print_fn
        self._start: float | None = None
        self._end: float | None = None

    def reset(self) -> "Timer":
        self._start, self._end = perf_counter(), None
        return self

    __enter__ = reset

    def __exit__(self, *_: object) -> None:
        self._end = perf_counter()
        if self.label:
            self.print_fn(f"{self.label} in {self}")

    @property
    def time(self) -> float:
        """The seconds so far, or those of the block once it has ended."""
        return 0.0 if self._start is None else (self._end or perf_counter()) - self._start

    def __str__(self) -> str:
        return humanize_duration(self.time)
