"""How the benchmarks call burnish."""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import Command, run

# A search that takes this long has hung, whatever its budget.
LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Burnish:
    binary: Path
    clang: Path
    budget: str
    evals: int | None
    policy: str

    @classmethod
    def of(cls, args: argparse.Namespace) -> "Burnish":
        return cls(args.burnish, args.clang, args.budget, args.evals, args.policy)

    @property
    def limit(self) -> str:
        amount = f"{self.evals} evaluations" if self.evals else self.budget
        return amount if self.policy == "none" else f"{amount} of the {self.policy} policy"

    def search_options(self) -> list[str]:
        limit = ["--evals", str(self.evals)] if self.evals else ["--budget", self.budget]
        return [*limit, "--policy", self.policy]

    def optimize(
        self, source: Path, output: Path, options: Command, flags: Command
    ) -> tuple[dict[str, Any], float]:
        """Return burnish's report and the seconds that it took."""
        output.unlink(missing_ok=True)
        command: Command = [self.binary, "optimize", source, "-o", output, "--json", "--no-record"]
        command = [*command, "--clang", self.clang, *options, "--", *flags]
        # An empty home, so that no run gains from what another has cached.
        with tempfile.TemporaryDirectory() as home:
            done = run(command, env={"BURNISH_HOME": home}, timeout=LONGEST_SECONDS)
        return json.loads(done.stdout), done.seconds

    def build_settings(self, home: Path, root: Path) -> dict[str, str]:
        """The environment of a build through burnish cc, whose sources are under root."""
        limit = {"EVALS": str(self.evals)} if self.evals else {"BUDGET": self.budget}
        settings = {"HOME": home, "ROOT": root, "CLANG": self.clang, "POLICY": self.policy, **limit}
        return {f"BURNISH_{name}": str(value) for name, value in settings.items()}

    def passed_through(self, folder: Path, settings: dict[str, str]) -> str:
        """What a build handed to clang unchanged, by reason. Plain links always are."""
        done = run([self.binary, "report", folder, "--json"], cwd=folder, env=settings)
        groups = json.loads(done.stdout).get("passed") or []
        return ", ".join(f"{g['count']} ({g['reason']})" for g in groups if g["reason"] != "link")
