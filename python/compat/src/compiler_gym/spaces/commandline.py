"""A space whose points are a compiler's flags."""

from collections.abc import Iterable
from typing import NamedTuple

from compiler_gym.spaces.named_discrete import NamedDiscrete


class CommandlineFlag(NamedTuple):
    name: str
    flag: str
    description: str


class Commandline(NamedDiscrete):
    """Converts between actions and the words of a command. An action's name is its flag."""

    def __init__(self, items: Iterable[CommandlineFlag], name: str) -> None:
        table = list(items)
        super().__init__((item.flag for item in table), name)
        self.flags = list(self.names)
        self.descriptions = [item.description for item in table]

    def commandline(self, values: int | Iterable[int]) -> str:
        return self.to_string(values)

    def from_commandline(self, commandline: str) -> list[int]:
        return [self[word] for word in commandline.split()]

    def __repr__(self) -> str:
        return f"Commandline([{' '.join(self.flags)}])"
