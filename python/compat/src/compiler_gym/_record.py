"""The methods of pydantic's models that scripts call on states, results and URIs."""

import builtins
import copy
import dataclasses
import json
from collections.abc import Mapping
from typing import Any, TypeVar

R = TypeVar("R", bound="Record")


@dataclasses.dataclass(eq=False)
class Record:
    """A dataclass that converts to and from dictionaries and JSON."""

    def dict(self) -> builtins.dict[str, Any]:
        return dataclasses.asdict(self)

    def json(self, **options: Any) -> str:
        return json.dumps(self.dict(), **options)

    def copy(self: R, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> R:
        return dataclasses.replace(copy.deepcopy(self) if deep else self, **(update or {}))

    @classmethod
    def parse_obj(cls: type[R], fields: Mapping[str, Any]) -> R:
        return cls(**fields)

    @classmethod
    def parse_raw(cls: type[R], text: str | bytes) -> R:
        return cls(**json.loads(text))
