"""The names of programs."""

from dataclasses import dataclass, field
from functools import total_ordering
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from compiler_gym._record import Record


@total_ordering
class ComparedAsText:
    """Is equal, ordered and hashed as its repr, so that it mixes with strings."""

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __lt__(self, other: object) -> bool:
        return str(self) < str(other)

    def __hash__(self) -> int:
        return hash(str(self))


@dataclass(eq=False, repr=False)
class BenchmarkUri(ComparedAsText, Record):
    """scheme://dataset/path?params#fragment"""

    scheme: str
    dataset: str
    path: str
    params: dict[str, list[str]] = field(default_factory=dict)
    fragment: str = ""

    @classmethod
    def from_string(cls, uri: "str | BenchmarkUri") -> "BenchmarkUri":
        """Parses a name. The scheme may be left out if it is `benchmark`."""
        parts = urlsplit(str(uri))
        if not (parts.scheme or parts.netloc):
            parts = urlsplit(f"benchmark://{uri}")
        return cls(parts.scheme, parts.netloc, parts.path, parse_qs(parts.query), parts.fragment)

    @staticmethod
    def canonicalize(uri: str) -> str:
        return str(BenchmarkUri.from_string(uri))

    def startswith(self, *args: Any) -> bool:
        return str(self).startswith(*args)

    def endswith(self, *args: Any) -> bool:
        return str(self).endswith(*args)

    def __repr__(self) -> str:
        text = f"{self.scheme}://{self.dataset}" if self.dataset or self.path else f"{self.scheme}:"
        text += self.path if self.path[:1] in ("", "/") else f"/{self.path}"
        if self.params:
            text += f"?{urlencode(self.params, doseq=True)}"
        return f"{text}#{self.fragment}" if self.fragment else text
