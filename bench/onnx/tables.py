"""Results as Markdown."""

from dataclasses import dataclass
from statistics import geometric_mean

from results import Attempt, Log, Verdict
from suites import Model

# Its gain comes from freezing weights that its exporter listed as inputs, which any tool does.
GIVEAWAY = "ultraface_rfb_320"
ABSENT = "–"
COLUMNS = ("model", "original ms", "onnxslim", "burnish", "equivalent")
RUN_COLUMNS = ("claimed", "gap", "wall s", "peak MB", "file MB")


def verdict_on(attempt: Attempt | None, ort: str) -> Verdict:
    if attempt is None:
        return {"problems": ["not run"]}
    if attempt.error:
        return {"problems": [attempt.error]}
    return attempt.verdicts.get(ort, {"problems": ["not judged"]})


def ratio(speedup: float | None) -> str:
    return ABSENT if speedup is None else f"{speedup:.2f}×"


def claimed_speedup(attempt: Attempt) -> float | None:
    return (attempt.report or {}).get("speedup") or None


@dataclass(frozen=True)
class Row:
    name: str
    attempt: Attempt | None
    burnish: Verdict
    onnxslim: Verdict

    def cells(self) -> list[str]:
        ms = self.burnish.get("original_ms", self.onnxslim.get("original_ms"))
        return [
            self.name.replace("|", r"\|"),
            ABSENT if ms is None else f"{ms:.4g}",
            ratio(self.onnxslim.get("speedup")),
            ratio(self.burnish.get("speedup")),
            {True: "yes", False: "**no**", None: ABSENT}[self.burnish.get("equivalent")],
        ]

    def run_cells(self) -> list[str]:
        if self.attempt is None:
            return [ABSENT] * len(RUN_COLUMNS)
        claimed, judged = claimed_speedup(self.attempt), self.burnish.get("speedup")
        return [
            ratio(claimed),
            f"{claimed / judged - 1:+.0%}" if claimed and judged else ABSENT,
            f"{self.attempt.seconds:.1f}",
            f"{self.attempt.peak_bytes / 1e6:.0f}",
            f"{self.attempt.model_bytes / 1e6:.1f}",
        ]

    def notes(self) -> list[str]:
        return [
            f"- {self.name}, {tool}: {'; '.join(v.get('problems') or [v['error']])}"
            for tool, v in (("burnish", self.burnish), ("onnxslim", self.onnxslim))
            if not v.get("equivalent")
        ]


def rows(log: Log, models: list[Model], ort: str) -> list[Row]:
    found = []
    for model in models:
        ours, peer = (log.attempts.get((model.key, tool)) for tool in ("burnish", "onnxslim"))
        found.append(Row(model.name, ours, verdict_on(ours, ort), verdict_on(peer, ort)))
    return found


def mean_cells(label: str, over: list[Row]) -> list[str]:
    """Where a tool gave no equivalent model its user keeps the original, which counts as 1."""
    peer = geometric_mean(row.onnxslim.get("speedup", 1) for row in over)
    ours = geometric_mean(row.burnish.get("speedup", 1) for row in over)
    return [f"**{label}**", "", f"**{peer:.3f}×**", f"**{ours:.3f}×**"]


def table(body: list[Row], with_run: bool) -> str:
    """The run's own figures belong only beside the runtime that burnish measured on."""
    header = [*COLUMNS, *(RUN_COLUMNS if with_run else ())]
    lines = [header, ["---", *["---:"] * (len(header) - 1)]]
    lines += [row.cells() + (row.run_cells() if with_run else []) for row in body]
    if len(body) > 1:
        lines.append(mean_cells("geometric mean", body))
        if len(rest := [row for row in body if row.name != GIVEAWAY]) < len(body):
            lines.append(mean_cells("without UltraFace", rest))
    text = ["| " + " | ".join(line + [""] * (len(header) - len(line))) + " |" for line in lines]
    if notes := [note for row in body for note in row.notes()]:
        text += ["", "These have no speed-up, and count as 1 in the means:", *notes]
    return "\n".join(text)
