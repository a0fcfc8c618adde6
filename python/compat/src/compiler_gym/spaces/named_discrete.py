"""A discrete space whose points have names."""

from collections.abc import Iterable
from typing import Any

from compiler_gym.spaces.named import Discrete


class NamedDiscrete(Discrete):
    """`space["b"]` is the index of "b", and `space.names[1]` the name of 1."""

    def __init__(self, items: Iterable[object], name: str) -> None:
        self.names = list(map(str, items))
        if not self.names:
            raise ValueError(f"the space {name} needs at least one item")
        super().__init__(len(self.names), name)

    def __getitem__(self, name: str) -> int:
        if name not in self.names:
            raise ValueError(f"the space {self.name} has no {name!r}")
        return self.names.index(name)

    def to_string(self, values: int | Iterable[int]) -> str:
        """The name of an index, or those of several with spaces between."""
        indices = values if isinstance(values, Iterable) else [values]
        return " ".join(self.names[i] for i in indices)

    def from_string(self, values: str | Iterable[str]) -> Any:
        """The index of a name, or a list for several."""
        return self[values] if isinstance(values, str) else [self[name] for name in values]

    def __eq__(self, other: object) -> bool:
        names = getattr(other, "names", self.names)
        return super().__eq__(other) and sorted(names) == sorted(self.names)

    def __repr__(self) -> str:
        return f"NamedDiscrete([{', '.join(self.names)}])"
