"""The experiments. Each reads what earlier ones have left in the journal."""

from functools import partial

import columns
import suites
from columns import BACKTRACKING, MODEL_BASED, REWARDS
from commands import UsageError
from graphs import SMALL_WEIGHT, Graph
from journal import Record
from lab import Lab
from referee import Referee

# A policy that always samples the same moves would otherwise never use up its evaluations.
MOST_EPISODES = 100
TRAINING_OPTIONS = ("max-steps=16",)
DREAM_EPISODES = 100


def optimize(lab: Lab, graph: Graph, method: str, seed: int, how: str, *flags: object) -> None:
    """Searches and the first seed start with an empty cache, and give the wall times."""
    home = "later-seeds" if seed > 1 else None
    words = (lab.runner, how, *graph.words, "--seed", seed, *flags)
    lab.run(("run", graph.name, method, seed), *words, home=home)


def play(lab: Lab, graph: Graph, method: str, seed: int, policy: str, episodes: int = 1) -> None:
    flags = ("--policy", policy, "--evals", lab.sizes.evals, "--episodes", episodes)
    optimize(lab, graph, method, seed, "play", *flags)


def environment(graphs: list[Graph], *options: str) -> list[str]:
    words = ["--env", "onnx-v0"]
    for option in (*TRAINING_OPTIONS, *options):
        words += ["--option", option]
    tasks = [graph.task for turn in range(SMALL_WEIGHT) for graph in graphs if turn < graph.weight]
    return words + [word for task in tasks for word in ("--task", task)]


def time_limit(lab: Lab) -> tuple[str, str]:
    return "--budget", f"{lab.sizes.search_seconds}s"


def search(referee: Referee) -> None:
    """The baselines, and the timing that decides which graphs have something to gain."""
    lab, budget = referee.lab, time_limit(referee.lab)
    for graph in lab.graphs:
        suites.fetch(graph.model, lab.burnish)
        optimize(lab, graph, "backtracking", 0, "search", "--search", "backtracking", *budget)
        lab.aside(referee.check, graph, [c.moves for c in BACKTRACKING.choices(lab, graph)])
    lab.settle()
    for graph in lab.graphs:
        for digest in referee.digests(graph, [c.moves for c in BACKTRACKING.choices(lab, graph)]):
            referee.time("screen", graph, digest)
    for graph in columns.chosen(referee):
        optimize(lab, graph, "greedy", 0, "search", *budget)
        if graph.held_out:
            optimize(lab, graph, "greedy-equal", 0, "search", "--evals", lab.sizes.evals)
            optimize(lab, graph, "greedy-tenth", 0, "search", "--evals", columns.tenth(lab, graph))


def require_search(lab: Lab) -> None:
    if not any(BACKTRACKING.choice(lab, graph, 0) for graph in lab.graphs):
        raise UsageError("this stage needs the results of the stage search: run that first")


def dream(lab: Lab, name: str, seed: int, world: Record | None, *flags: object) -> None:
    if world:
        words = ("dream", "--from", world["policy"], *lab.sizes.dream_flags.split(), *flags)
        lab.train(name, seed, *words, home=None)


def learn(referee: Referee, seed: int) -> None:
    """One agent of each kind for all training graphs, and then each on every chosen graph."""
    lab, sizes = referee.lab, referee.lab.sizes
    require_search(lab)
    real = environment([g for g in lab.graphs if not g.held_out], "reward=time-share")
    # Neither agent gains from what the other has measured, but a seed does from earlier seeds.
    words = ("world-model", *real, "--steps", sizes.world_steps, *sizes.world_flags.split())
    world = lab.train("world", seed, *words, home="model-based")
    dreaming = lab.aside(dream, lab, "model-based", seed, world, "--steps", sizes.dream_steps)
    lab.train(
        "model-free", seed, "ppo", *real, "--steps", sizes.model_free_steps, home="model-free"
    )
    dreaming.result()
    for graph in columns.chosen(referee):
        for method in ("model-free", "model-based"):
            if agent := lab.get("train", method, seed):
                episodes = MOST_EPISODES if graph.held_out else 1
                play(lab, graph, method, seed, agent["policy"], episodes)
        play(lab, graph, "random", seed, "", MOST_EPISODES)
        if world:
            evals = max(sizes.plan_evals, columns.tenth(lab, graph))
            flags = ("--search", "plan", "--policy", world["policy"], "--evals", evals)
            optimize(lab, graph, "plan", seed, "search", *flags, *time_limit(lab))
        lab.aside(check, referee, graph, (seed,))


def dream_at(lab: Lab, temperature: float, seed: int, world: Record | None) -> None:
    name = columns.by_temperature(temperature).method
    flags = ("--temperature", temperature, "--steps", lab.sizes.sweep_dream_steps)
    dream(lab, name, seed, world, *flags)
    if world and (agent := lab.get("train", name, seed)):
        words = (lab.burnish, "eval", agent["policy"], "--env", f"world:{world['policy']}")
        flags_ = ("--option", f"temperature={temperature}", "--episodes", DREAM_EPISODES, "--json")
        lab.run(("dreamt", name, seed), *words, *flags_, home=None)


def sweeps(referee: Referee, seed: int) -> None:
    """The rewards and the temperatures, on one graph."""
    lab, sizes = referee.lab, referee.lab.sizes
    graph = lab.graph(sizes.sweep_graph)
    require_search(lab)
    real = (*environment([graph], "reward=time-share"), "--steps", sizes.sweep_steps // 4)
    world = lab.train(
        "sweep-world", seed, "world-model", *real, *sizes.world_flags.split(), home="sweeps"
    )
    dreaming = [lab.aside(dream_at, lab, t, seed, world) for t in sizes.temperatures]
    for name, options in REWARDS.items():
        real = (*environment([graph], *options), "--steps", sizes.sweep_steps)
        lab.train(name, seed, "ppo", *real, home="sweeps")
    for job in dreaming:
        job.result()
    for name in (*REWARDS, *(columns.by_temperature(t).method for t in sizes.temperatures)):
        if agent := lab.get("train", name, seed):
            play(lab, graph, name, seed, agent["policy"])
    lab.aside(check, referee, graph, (seed,))


def steps(referee: Referee) -> None:
    """The same random steps with the cache empty, with it full, and in a world model."""
    lab = referee.lab
    if not (world := lab.get("train", "world", lab.sizes.seeds[0])):
        raise UsageError("the stage steps needs a world model: run the stage learn first")

    def measurement(graph: Graph) -> Record:
        words = (lab.runner, "steps", *graph.words, "--evals")
        with lab.home(None) as home:
            empty, full = (lab.call(*words, 10, "--env", "onnx-v0", home=home) for _ in range(2))
            dreamt = lab.call(*words, 200, "--env", f"world:{world['policy']}", home=home)
        passes = (empty["first"], full["first"], full["again"], dreamt["first"])
        return dict(zip(("empty", "full", "again", "world"), passes, strict=True))

    for graph in map(lab.graph, lab.sizes.step_graphs):
        lab.keep(("steps", graph.name), partial(measurement, graph))


def check(referee: Referee, graph: Graph, seeds: tuple[int, ...]) -> None:
    lab = referee.lab
    referee.check(graph, columns.recipes(lab, graph, seeds))
    for moves in ([], *(choice.moves for choice in MODEL_BASED.choices(lab, graph))):
        referee.weigh(graph, moves)


def time(referee: Referee, seeds: tuple[int, ...]) -> None:
    """Every figure's timing, with nothing else running. The first seed's files come first."""
    lab, graphs = referee.lab, columns.chosen(referee)
    require_search(lab)
    lab.settle()
    for graph in graphs:
        check(referee, graph, seeds)
    for graph in graphs:
        referee.time_unoptimized(graph)
    files = {
        (graph.name, digest): graph
        for seed in seeds
        for graph in graphs
        for digest in referee.digests(graph, columns.recipes(lab, graph, (seed,)))
    }
    for (_, digest), graph in files.items():
        referee.time("time", graph, digest)
