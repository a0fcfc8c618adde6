"""Results that outlast a run, one JSON line each, so that it can be resumed or done in parts."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import entry
from commands import Failed

Record = dict[str, Any]
NOT_RUN = "not run"


class Journal:
    """A later line replaces an earlier one with the same key."""

    def __init__(self, path: Path, resume: bool) -> None:
        self.path, self.resume = path, resume
        self.records: dict[str, Record] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for line in path.read_text(encoding="utf-8").splitlines():
            with contextlib.suppress(json.JSONDecodeError):  # The last words of a killed run.
                record = json.loads(line)
                self.records[record["key"]] = record

    def get(self, key: str) -> Record:
        return self.records.get(key, {"error": NOT_RUN})

    def measure(self, key: str, measurement: Callable[[], Record]) -> Record:
        """Take a measurement unless it can be resumed. A failure becomes the record's error."""
        if self.resume and "error" not in self.get(key):
            return self.get(key)
        try:
            record = measurement()
        except Failed as error:
            entry.progress(f"{key}: {error}")
            record = {"error": str(error).splitlines()[0]}
        return self._append({"key": key, **record})

    def forget(self, *keys: str) -> None:
        for key in keys:
            self._append({"key": key, "error": NOT_RUN})

    def _append(self, record: Record) -> Record:
        self.records[record["key"]] = record
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        return record
