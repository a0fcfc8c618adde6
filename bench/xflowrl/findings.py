"""The tables. Every speed-up is the judge's, over ONNX Runtime with all its optimizations on."""

from collections.abc import Callable, Iterable, Sequence
from statistics import StatisticsError, correlation, geometric_mean, mean

import columns
from columns import BACKTRACKING, EQUAL, GREEDY, MAIN, MODEL_BASED, MODEL_FREE, TENTH, Column
from graphs import Graph
from markdown import ABSENT, bold, each, number, print_list, print_table, spread
from referee import CLEAN_UP, Referee

METRICS = ("time", "multiply-adds", "memory-traffic", "kernels")


def summary(values: Iterable[float | None], form: str, unit: str = "") -> str:
    """Of the seeds that have a value."""
    known = [value for value in values if value is not None]
    return (spread(known, form) if len(known) > 1 else each(known, form) or ABSENT) + (
        unit if known else ""
    )


def saved(speedup: float) -> float:
    return 1 - 1 / speedup


class Findings:
    def __init__(self, referee: Referee) -> None:
        self.referee, self.lab, self.seeds = referee, referee.lab, referee.lab.sizes.seeds
        self.graphs = columns.chosen(referee)
        self.trained = [graph for graph in self.graphs if not graph.held_out]
        self.unseen = [graph for graph in self.graphs if graph.held_out]
        self.families = (("training", self.trained), ("held out", self.unseen))

    def speedup(self, column: Column, graph: Graph, seed: int) -> float | None:
        choice = column.choice(self.lab, graph, seed)
        return self.referee.speedup(graph, choice.moves) if choice else None

    def by_seed(self, column: Column, graphs: list[Graph]) -> list[list[float]]:
        """The speed-ups of each seed that has one for every graph."""
        seeds = self.seeds if column.seeded else (0,)
        rows = ([self.speedup(column, graph, seed) for graph in graphs] for seed in seeds)
        return [[s for s in row if s] for row in rows if row and all(row)]

    def cell(self, column: Column, graphs: list[Graph]) -> str:
        form = ".2f" if len(graphs) == 1 else ".3f"
        return summary(map(geometric_mean, self.by_seed(column, graphs)), form)

    def evals(self, column: Column, graph: Graph) -> str:
        choices = column.choices(self.lab, graph)
        return f"{mean(choice.evals for choice in choices):.0f}" if choices else ABSENT

    def speedups(self) -> None:
        def plain(graph: Graph) -> list[float | None]:
            timing = self.lab.get("time", graph.name, "unoptimized") or {}
            return [timing.get("speedup"), self.referee.speedup(graph, CLEAN_UP)]

        rows = []
        for family, graphs in self.families:
            for graph in graphs:
                ms = (self.lab.get("time", graph.name, "unoptimized") or {}).get("original_ms")
                cells = [number(ms, ".4g"), *(number(value, ".2f") for value in plain(graph))]
                rows.append([graph.name, *cells, *(self.cell(c, [graph]) for c in MAIN)])
            if graphs:
                known = ([v for v in vs if v] for vs in zip(*map(plain, graphs), strict=True))
                cells = [f"{geometric_mean(v):.3f}" if len(v) == len(graphs) else "" for v in known]
                cells += [self.cell(column, graphs) for column in MAIN]
                rows.append(bold([f"{family}, geometric mean", "", *cells]))
        header = ["graph", "ORT optimized, ms", "ORT unoptimized", "clean-up alone"]
        print_table("Speed-up over ORT optimized", header + [c.title for c in MAIN], rows)
        sizes = self.lab.sizes
        left_out = [graph.name for graph in self.lab.graphs if graph not in self.graphs]
        notes = [
            "Each figure times the model that the method ranked best, with no fall-back on the "
            "original. ± is the deviation between seeds.",
            f"A search has {sizes.search_seconds} s. An agent plays one episode of "
            f"its best actions, within the {sizes.evals} evaluations that random gets. Planning "
            f"has {sizes.plan_evals}, or a tenth of backtracking's if that is more.",
            f"Left out, since backtracking's model is not {columns.LEAST_GAIN}× as fast: "
            f"{', '.join(left_out) or 'none'}.",
        ]
        print_list(notes + list(self.refusals()))

    def refusals(self) -> Iterable[str]:
        for graph in self.graphs:
            for column in dict.fromkeys(MAIN + (EQUAL + TENTH if graph.held_out else ())):
                choices = column.choices(self.lab, graph)
                if count := sum(self.referee.refused(graph, choice.moves) for choice in choices):
                    yield f"{graph.name}, {column.title}: {count} not equivalent, counted as 1."

    def effort(self) -> None:
        def cell(column: Column, graph: Graph) -> str:
            choice = column.choice(self.lab, graph, 1)
            if not choice:
                return ABSENT
            cut = "†" if choice.run.get("stop") == "budget" else ""
            # On a held-out graph an agent's run goes on after its first episode.
            seconds = choice.run["first"]["seconds"] if column.pick == "first" else None
            return f"{self.evals(column, graph)}{cut} / {seconds or choice.run['seconds']:.1f}"

        rows = [[graph.name, *(cell(column, graph) for column in MAIN)] for graph in self.graphs]
        print_table("Evaluations / seconds", ["graph", *(c.title for c in MAIN)], rows)
        note = (
            "Seconds are those of seed 1, from an empty cache, with loading and without training."
        )
        print_list([note, "† ran out of time."])

    def held_out(self) -> None:
        def row(name: str, graphs: list[Graph]) -> list[str]:
            return [name, *(self.cell(column, graphs) for column in EQUAL)]

        rows = [row(graph.name, [graph]) for graph in self.unseen]
        rows.append(bold(row("geometric mean", self.unseen)))
        title = f"Held-out families, with {self.lab.sizes.evals} evaluations each"
        print_table(title, ["graph", *(column.title for column in EQUAL)], rows)
        print_list(["After its first episode an agent samples its actions."])

    def aim(self) -> None:
        shown = (BACKTRACKING, *TENTH, columns.PLANNING)
        rows = []
        for graph in self.unseen:
            cells = [f"{self.cell(c, [graph])} ({self.evals(c, graph)})" for c in shown]
            reached = [c.run["bests"][-1]["evals"] for c in BACKTRACKING.choices(self.lab, graph)]
            rows.append([graph.name, *cells, each(reached, "d")])
        rows.append(bold(["geometric mean", *(self.cell(c, self.unseen) for c in shown)]))
        shares = (self.share(column, BACKTRACKING, self.unseen) for column in shown[1:])
        rows.append(bold(["share of backtracking's gain", "", *shares]))
        header = ["graph", *(c.title for c in shown), "backtracking's best came at"]
        print_table("Planning on held-out families: speed-up (evaluations)", header, rows)
        print_list(self.cut_short(self.unseen))

    def cut_short(self, graphs: list[Graph]) -> list[str]:
        """A share of backtracking's gain means less where it did not finish."""
        runs = ((g.name, c.run) for g in graphs for c in BACKTRACKING.choices(self.lab, g))
        names = ", ".join(name for name, run in runs if run.get("stop") == "budget")
        return [f"Backtracking ran out of time, and may trail greedy, on {names}."] if names else []

    def share(self, part: Column, whole: Column, graphs: list[Graph], net: bool = False) -> str:
        """The shares of time saved, summed over the graphs, over those of the other's mean seed."""
        free = [self.referee.speedup(graph, CLEAN_UP) if net else 1.0 for graph in graphs]
        floor = sum(saved(speedup) for speedup in free if speedup)
        parts, wholes = (
            [sum(map(saved, row)) - floor for row in self.by_seed(column, graphs)]
            for column in (part, whole)
        )
        if not all(free) or not wholes or mean(wholes) <= 0:
            return ABSENT
        return summary((100 * value / mean(wholes) for value in parts), ".0f", "%")

    def shares(self) -> None:
        pairs = [(column, BACKTRACKING) for column in MAIN if column != BACKTRACKING]
        pairs += [(MODEL_FREE, GREEDY), (MODEL_BASED, MODEL_FREE)]
        header, rows = ["gain of", "over that of"], [[a.title, b.title] for a, b in pairs]
        for family, graphs in self.families:
            gaining = [graph for graph in graphs if columns.gains(self.referee, graph)]
            for net, title in ((False, f"{family} ({len(gaining)})"), (True, "beyond clean-up")):
                header.append(title)
                for row, (part, whole) in zip(rows, pairs, strict=True):
                    row.append(self.share(part, whole, gaining, net))
        print_table("Shares of gain, on the graphs that have something to gain", header, rows)
        note = "A gain is the share of the run time that is saved, summed over the graphs."
        gaining = [graph for graph in self.graphs if columns.gains(self.referee, graph)]
        print_list([note, *self.cut_short(gaining)])

    def training(self) -> None:
        rows = []
        for seed in self.seeds:
            runs = {
                n: self.lab.get("train", n, seed) for n in ("model-free", "world", "model-based")
            }
            for title, real, dreamt in (
                ("model-free", runs["model-free"], None),
                ("model-based", runs["world"], runs["model-based"]),
                ("planning", runs["world"], None),
            ):
                column = next(column for column in MAIN if column.title == title)
                choices = [column.choice(self.lab, graph, seed) for graph in self.trained]
                if real:
                    playing = sum(choice.run["seconds"] for choice in choices if choice)
                    seconds = [real["wall"], dreamt["wall"] if dreamt else 0, playing]
                    cache = "empty" if real["empty_cache"] else "from earlier seeds"
                    steps = [number(real["steps"]), number(dreamt["steps"] if dreamt else None)]
                    times = [f"{value:.0f}" for value in (*seconds, sum(seconds))]
                    rows.append([title, str(seed), cache, *steps, *times])
        header = ["agent", "seed", "cache", "real steps", "dream steps", "real training s"]
        header += ["dream s", "optimizing s", "total s"]
        print_table("Wall time to the results on the training graphs", header, sorted(rows))

    def steps(self) -> None:
        rows = []
        for name in self.lab.sizes.step_graphs:
            if record := self.lab.get("steps", name):
                world = mean(record["world"])
                real = (mean(record[cache]) for cache in ("empty", "full", "again"))
                cells = [f"{1e3 * seconds:.3g} ({seconds / world:,.1f}×)" for seconds in real]
                rows.append([name, f"{1e3 * world:.3g}", *cells])
        header = ["graph", "world model", "cache empty", "cache full", "met before in this process"]
        print_table("Milliseconds a step (times the world model's)", header, rows)
        print_list(["The world model's steps are on all its training graphs, in every row."])

    def prediction(self) -> None:
        rows = []
        for seed in self.seeds:
            if world := self.lab.get("train", "world", seed):
                ours, plain = (
                    world["prediction"][k] for k in ("reward_rmse", "reward_rmse_baseline")
                )
                rows.append([str(seed), f"{ours:.4f}", f"{plain:.4f}", f"{ours / plain:.2f}"])
        header = ["seed", "world model", "each rule's mean", "ratio"]
        print_table("Root mean square error of the reward, on held-out episodes", header, rows)
        print_list(["The episodes are on the training graphs, and may repeat steps of training."])

    def memory(self) -> None:
        rows = []
        for graph in self.graphs:
            before = self.referee.megabytes(graph, [])
            choices = MODEL_BASED.choices(self.lab, graph)
            after = [self.referee.megabytes(graph, choice.moves) for choice in choices]
            fall = (100 * (1 - value / before) for value in after if value and before)
            faster = (100 * saved(row[0]) for row in self.by_seed(MODEL_BASED, [graph]))
            cells = [summary(faster, ".1f", "%"), summary(fall, ".1f", "%")]
            rows.append([graph.name, number(before, ".1f"), *cells])
        header = ["graph", "original, resident MB", "time saved", "memory saved"]
        print_table("Memory with the model-based agent", header, rows)

    def sweep(self, title: str, header: list[str], rows: dict[Column, Sequence[str]]) -> None:
        graph = self.lab.graph(self.lab.sizes.sweep_graph)
        body = []
        for column, cells in rows.items():
            real = (100 * saved(row[0]) for row in self.by_seed(column, [graph]))
            body.append([column.title, *cells, summary(real, ".1f", "%")])
        print_table(f"{title} on {graph.name}", [*header, "time saved"], body)

    def sweeps(self) -> None:
        rewards = {columns.by_reward(n): [" ".join(o)] for n, o in columns.REWARDS.items()}
        self.sweep("Rewards", ["reward", "options"], dict(rewards))
        graph = self.lab.graph(self.lab.sizes.sweep_graph)
        # A dream starts from the cleaned-up model, and the judge from the original.
        cleaned = self.referee.speedup(graph, CLEAN_UP)
        scores: dict[Column, Sequence[str]] = {}
        for column in map(columns.by_temperature, self.lab.sizes.temperatures):
            runs = (self.lab.get("dreamt", column.method, seed) for seed in self.seeds)
            dreamt = [100 * run["mean_return"] for run in runs if run]
            speedups = (row[0] for row in self.by_seed(column, [graph]))
            real = [100 * saved(speedup / cleaned) for speedup in speedups if cleaned]
            scores[column] = [summary(dreamt, ".1f", "%"), summary(real, ".1f", "%")]
        self.sweep("Temperature", ["τ", "score in the dream", "real score"], scores)
        note = "Both sweeps time the state in which the episode ends. A score is the share saved "
        print_list([note + "of the cleaned-up model's time."])

    def correlations(self) -> None:
        def cell(states: list[list[float]], i: int, j: int) -> str:
            try:
                return each([correlation(*([s[k] for s in states] for k in (i, j)))], ".2f")
            except StatisticsError:  # One of them never changed.
                return ABSENT

        pairs = [(i, j) for i in range(len(METRICS)) for j in range(i + 1, len(METRICS))]
        groups = {
            g.name: [g] for g in self.trained if g.name in ("bert", self.lab.sizes.sweep_graph)
        }
        rows = []
        for name, graphs in (groups | {"all training graphs": self.trained}).items():
            states = [state for graph in graphs for state in random_states(self.referee, graph)]
            rows.append([name, str(len(states)), *(cell(states, i, j) for i, j in pairs)])
        header = ["graph", "states", *(f"{METRICS[i]} and {METRICS[j]}" for i, j in pairs)]
        print_table("Correlation of the metrics, over the states of random actions", header, rows)


def random_states(referee: Referee, graph: Graph) -> list[list[float]]:
    """Each state's metrics, as shares of the first state's."""
    runs = [choice.run["metrics"] for choice in columns.RANDOM.choices(referee.lab, graph)]
    return [[s[name] / run[0][name] for name in METRICS] for run in runs for s in run[1:]]


def print_all(referee: Referee) -> None:
    f = Findings(referee)
    parts: list[Callable[[], None]] = [f.speedups, f.effort, f.shares]
    parts += [f.held_out, f.aim] if f.unseen else []
    for part in (*parts, f.training, f.steps, f.prediction, f.memory, f.sweeps, f.correlations):
        part()
