"""Observations on request."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from compiler_gym.errors import ServiceError
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.views.observation_space_spec import ObservationSpaceSpec

_NOT_PORTED = ("Inst2vec", "LexedIr", "CpuInfo")


class _Specs(dict[str, ObservationSpaceSpec]):
    def __missing__(self, name: str) -> ObservationSpaceSpec:
        if str(name).startswith(_NOT_PORTED):
            raise KeyError(f"burnish has no {name}; its docs/compilergym.md says what to use")
        raise KeyError(name)


class ObservationView:
    """`view["Ir"]` and `view.Ir()` both compute an observation of the current state."""

    def __init__(
        self, raw_step: Callable[..., StepType], spaces: Iterable[ObservationSpaceSpec]
    ) -> None:
        self._raw_step = raw_step
        self.spaces: dict[str, ObservationSpaceSpec] = _Specs((s.id, s) for s in spaces)
        if not self.spaces:
            raise ValueError("an observation view needs at least one space")

    def __getitem__(self, observation_space: str) -> Any:
        wanted = [self.spaces[observation_space]]
        values, _, failed, info = self._raw_step(
            actions=[], observation_spaces=wanted, reward_spaces=[]
        )
        if failed:
            raise ServiceError(f"observing {observation_space}: {info.get('error_details')}")
        return values[0]

    def __getattr__(self, name: str) -> Callable[[], Any]:
        if name not in vars(self).get("spaces", ()):
            raise AttributeError(f"there is no observation {name}")
        return partial(self.__getitem__, name)

    def add_derived_space(self, id: str, base_id: str, **kwargs: Any) -> None:
        """Adds a function of another observation; see ObservationSpaceSpec.make_derived_space."""
        self.spaces[id] = self.spaces[base_id].make_derived_space(id, **kwargs)

    def __repr__(self) -> str:
        return f"ObservationView[{', '.join(sorted(self.spaces))}]"
