"""The description of one observation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from gym import Space


@dataclass(repr=False)
class ObservationSpaceSpec:
    """An observation is `translate` of the raw value that `index` stands for.

    A step that fails gives `default_value`.
    """

    id: str
    index: int
    space: Space
    translate: Callable[[Any], Any]
    to_string: Callable[[Any], str]
    deterministic: bool
    platform_dependent: bool
    default_value: Any

    def make_derived_space(
        self,
        id: str,
        translate: Callable[[Any], Any],
        space: Space | None = None,
        deterministic: bool | None = None,
        default_value: Any = None,
        platform_dependent: bool | None = None,
        to_string: Callable[[Any], str] | None = None,
    ) -> "ObservationSpaceSpec":
        """Describes a function of this observation. What is left out is inherited."""
        given: dict[str, Any] = {
            "space": space,
            "deterministic": deterministic,
            "platform_dependent": platform_dependent,
            "to_string": to_string,
        }
        base = self.translate
        return replace(
            self,
            id=id,
            translate=lambda raw: translate(base(raw)),
            default_value=translate(self.default_value) if default_value is None else default_value,
            **{name: value for name, value in given.items() if value is not None},
        )

    def _identity(self) -> tuple[object, ...]:
        return self.id, self.index, self.space, self.deterministic, self.platform_dependent

    def __eq__(self, other: object) -> bool:
        if isinstance(other, ObservationSpaceSpec):
            return self._identity() == other._identity()
        return self.id == other

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"ObservationSpaceSpec({self.id})"
