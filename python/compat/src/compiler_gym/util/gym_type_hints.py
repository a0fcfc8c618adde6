"""Names for the types that pass through `step`."""

from enum import Enum
from typing import Any, TypeAlias

ObservationType: TypeAlias = Any
ActionType: TypeAlias = Any
RewardType: TypeAlias = float
DoneType: TypeAlias = bool
JsonDictType: TypeAlias = dict[str, Any]
InfoType: TypeAlias = JsonDictType
# The observation and the reward are each one value, a list of them or None.
StepType: TypeAlias = tuple[Any, Any, DoneType, InfoType]


class OptionalArgumentValue(Enum):
    """The default of an argument for which None has a meaning."""

    UNCHANGED = 1
