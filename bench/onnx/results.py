"""The log of results: one JSON line for each optimization and each verdict."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

Verdict = dict[str, Any]


@dataclass
class Attempt:
    """One tool's run on one model."""

    seconds: float
    peak_bytes: int
    model_bytes: int
    error: str | None
    report: dict[str, Any] | None
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """What the judge said, by version of ONNX Runtime."""


class Log:
    """A later line replaces an earlier one, and a new attempt voids the verdicts on the last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.attempts: dict[tuple[str, str], Attempt] = {}
        if path.exists():
            for line in path.read_text(encoding="utf-8").splitlines():
                self._take(json.loads(line))

    def add_attempt(self, model: str, tool: str, attempt: Attempt) -> None:
        self._append({"model": model, "tool": tool, "attempt": asdict(attempt)})

    def add_verdict(self, model: str, tool: str, ort: str, verdict: Verdict) -> None:
        self._append({"model": model, "tool": tool, "ort": ort, "verdict": verdict})

    def _append(self, record: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        self._take(record)

    def _take(self, record: dict[str, Any]) -> None:
        key = record["model"], record["tool"]
        if "attempt" in record:
            self.attempts[key] = Attempt(**record["attempt"])
        else:
            self.attempts[key].verdicts[record["ort"]] = record["verdict"]
