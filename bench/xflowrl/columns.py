"""Which result of which run each figure stands for."""

from dataclasses import dataclass

from graphs import THESIS, Graph
from journal import Record
from lab import Lab
from referee import CLEAN_UP, Moves, Referee

# A graph has something to gain if backtracking's model is this much faster, timed as a whole.
LEAST_GAIN = 1.03
# The thesis's R1, R3, R4 and R5. It does not define R2.
REWARDS = {
    "R1": ("reward=time-and-memory", "alpha=0.8", "beta=0.2"),
    "R3": ("reward=time-and-memory", "alpha=0.1", "beta=0.9"),
    "R4": ("reward=time-and-memory", "alpha=0.5", "beta=0.5"),
    "R5": ("reward=time",),
}


@dataclass(frozen=True)
class Choice:
    """A method's model for one graph and seed."""

    moves: Moves
    evals: int
    run: Record


@dataclass(frozen=True)
class Column:
    title: str
    method: str
    seeded: bool = True
    pick: str = "best"
    """The best state of all, of the "first" episode, within "equal" or a "tenth"; or the "last"."""

    def choice(self, lab: Lab, graph: Graph, seed: int) -> Choice | None:
        run = lab.get("run", graph.name, self.method, seed if self.seeded else 0)
        if not run:
            return None
        if self.pick in ("first", "last"):
            return Choice(run[self.pick]["moves"] or [], run[self.pick]["evals"], run)
        limits = {"equal": lab.sizes.evals, "tenth": tenth(lab, graph), "best": int(run["evals"])}
        limit = limits[self.pick]
        best = [found for found in run["bests"] if found["evals"] <= limit][-1]
        return Choice(best["moves"] or [], min(limit, run["evals"]), run)

    def choices(self, lab: Lab, graph: Graph) -> list[Choice]:
        seeds = lab.sizes.seeds if self.seeded else (0,)
        return [choice for seed in seeds if (choice := self.choice(lab, graph, seed))]


GREEDY = Column("greedy", "greedy", seeded=False)
BACKTRACKING = Column("backtracking", "backtracking", seeded=False)
MODEL_FREE = Column("model-free", "model-free", pick="first")
MODEL_BASED = Column("model-based", "model-based", pick="first")
PLANNING = Column("planning", "plan")
RANDOM = Column("random", "random")
MAIN = (GREEDY, BACKTRACKING, MODEL_FREE, MODEL_BASED, PLANNING, RANDOM)
EQUAL = (
    Column("greedy", "greedy-equal", seeded=False),
    RANDOM,
    Column("model-free", "model-free"),
    Column("model-based", "model-based"),
    Column("planning", "plan", pick="equal"),
)
TENTH = (
    Column("planning at a tenth", "plan", pick="tenth"),
    Column("greedy at a tenth", "greedy-tenth", seeded=False),
)


def by_reward(name: str) -> Column:
    return Column(name, name, pick="last")


def by_temperature(temperature: float) -> Column:
    return Column(f"{temperature:g}", f"temperature-{temperature:g}", pick="last")


def tenth(lab: Lab, graph: Graph) -> int:
    """Of backtracking's evaluations, rounded down, and at least one."""
    run = lab.get("run", graph.name, BACKTRACKING.method, 0)
    return max(int(run["evals"]) // 10, 1) if run else 1


def gains(referee: Referee, graph: Graph) -> bool:
    choice = BACKTRACKING.choice(referee.lab, graph, 0)
    return bool(choice and (referee.speedup(graph, choice.moves, "screen") or 0) >= LEAST_GAIN)


def chosen(referee: Referee) -> list[Graph]:
    return [graph for graph in referee.lab.graphs if graph.name in THESIS or gains(referee, graph)]


def recipes(lab: Lab, graph: Graph, seeds: tuple[int, ...]) -> list[Moves]:
    """All that some table shows of a graph."""
    columns = [*MAIN, *(EQUAL + TENTH if graph.held_out else ())]
    columns += [*map(by_reward, REWARDS), *map(by_temperature, lab.sizes.temperatures)]
    choices = (column.choice(lab, graph, seed) for seed in seeds for column in columns)
    return [CLEAN_UP, *(choice.moves for choice in choices if choice)]
