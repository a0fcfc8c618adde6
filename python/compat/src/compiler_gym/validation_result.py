"""What a validation checked, and what it found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from compiler_gym._record import Record
from compiler_gym.compiler_env_state import CompilerEnvState
from compiler_gym.errors import ValidationError

_SHOWN_KINDS = 3
_SHOWN_CHARACTERS = 100


@dataclass(repr=False, kw_only=True)
class ValidationResult(Record):
    """The verdict on one state. Equality ignores the time and the order of the errors."""

    state: CompilerEnvState
    walltime: float
    reward_validated: bool = False
    actions_replay_failed: bool = False
    reward_validation_failed: bool = False
    benchmark_semantics_validated: bool = False
    benchmark_semantics_validation_failed: bool = False
    errors: list[ValidationError] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.walltime < 0:
            raise ValueError(f"the walltime is {self.walltime}, but a duration is at least 0")
        # JSON gives dictionaries for the nested records.
        if isinstance(self.state, dict):
            self.state = CompilerEnvState(**self.state)
        self.errors = [ValidationError(**e) if isinstance(e, dict) else e for e in self.errors]

    def _flags(self) -> dict[str, bool]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.type is bool}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ValidationResult)
            and (self.state, self._flags()) == (other.state, other._flags())
            and sorted(self.errors) == sorted(other.errors)
        )

    def okay(self) -> bool:
        """Whether every check that was made passed."""
        return not any(value for name, value in self._flags().items() if name.endswith("_failed"))

    @property
    def error_details(self) -> str:
        """The kinds of error, the commonest first."""
        counts = Counter(error.type for error in self.errors).most_common()
        kinds = [kind if n == 1 else f"{n}× {kind}" for kind, n in counts]
        if len(kinds) > 1:
            kinds = [f"[{i}/{len(kinds)}] {kind}" for i, kind in enumerate(kinds, 1)]
        if len(kinds) > 2 * _SHOWN_KINDS:
            kinds[_SHOWN_KINDS:] = [f"... ({len(kinds) - _SHOWN_KINDS} more errors)"]
        return ", ".join(kinds)

    def __repr__(self) -> str:
        name = self.state.benchmark.removeprefix("benchmark://")
        if not self.okay():
            return f"❌  {name}  {' '.join(self.error_details.split())[:_SHOWN_CHARACTERS]}"
        return f"✅  {name}" + ("" if self.state.reward is None else f"  {self.state.reward:.4f}")

    @classmethod
    def join(cls, results: Iterable["ValidationResult"]) -> "ValidationResult":
        """Merges several verdicts on one state: a check counts, or fails, if it does in any."""
        parts = list(results)
        if not parts or any(part.state != parts[0].state for part in parts):
            raise ValueError("join needs one or more results, all of the same state")
        return cls(
            state=parts[0].state,
            walltime=sum(part.walltime for part in parts),
            errors=[error for part in parts for error in part.errors],
            **{name: any(getattr(part, name) for part in parts) for name in parts[0]._flags()},
        )
