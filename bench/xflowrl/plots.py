"""The figures of the XFlowRL benchmark."""

import json
from collections import Counter
from pathlib import Path
from statistics import mean

from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

import figures
from columns import BACKTRACKING, MODEL_BASED, MODEL_FREE, PLANNING, REWARDS, chosen
from findings import METRICS, random_states
from lab import Lab
from referee import CLEAN_UP, Referee

WORLD_LOSS = "loss/latent"


def panels(count: int, height: float, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure((9, height), layout="constrained")
    return figure, list(figure.subplots(1, count, sharey=share_y, squeeze=False)[0])


def curve(lab: Lab, name: str, seed: int, metric: str) -> tuple[list[float], list[float]]:
    run = lab.get("train", name, seed)
    lines = Path(run["metrics"]).read_text(encoding="utf-8").splitlines() if run else []
    rows = [row for row in map(json.loads, lines) if metric in row]
    return [row["step"] for row in rows], [row[metric] for row in rows]


def draw_seeds(axes: Axes, lab: Lab, name: str, metric: str, title: str, steps: str) -> None:
    for seed in lab.sizes.seeds:
        axes.plot(*curve(lab, name, seed, metric), linewidth=1, label=f"seed {seed}")
    axes.set(title=title, xlabel=steps, ylabel=metric)


def learning(referee: Referee) -> Figure:
    figure, (free, world, dream) = panels(3, 2.6)
    draw_seeds(free, referee.lab, "model-free", "return", "Model-free agent", "real steps")
    draw_seeds(world, referee.lab, "world", WORLD_LOSS, "World model", "real steps")
    draw_seeds(dream, referee.lab, "model-based", "return", "Agent in the dream", "dream steps")
    free.legend(frameon=False)
    return figure


def rewards(referee: Referee) -> Figure:
    """Each reward has units of its own, so each has a panel."""
    figure, axes = panels(len(REWARDS), 2.4)
    for panel, (name, options) in zip(axes, REWARDS.items(), strict=True):
        title = f"{name}: {' '.join(options[1:]) or 'time'}"
        draw_seeds(panel, referee.lab, name, "return", title, "real steps")
    axes[0].legend(frameon=False)
    return figure


def metrics(referee: Referee) -> Figure:
    graphs = [graph for graph in chosen(referee) if not graph.held_out]
    # States that coincide on the page are drawn once.
    states = {tuple(round(v, 2) for v in s) for g in graphs for s in random_states(referee, g)}
    figure, axes = panels(len(METRICS) - 1, 2.8, share_y=True)
    for i, panel in enumerate(axes, 1):
        points = sorted({(state[i], state[0]) for state in states})
        panel.plot([x for x, _ in points], [y for _, y in points], ".", markersize=3)
        panel.set(xlabel=f"{METRICS[i]}, over the first state's")
    axes[0].set(ylabel="time, over the first state's")
    return figure


def rules(referee: Referee) -> Figure:
    graphs, shown = chosen(referee), (BACKTRACKING, MODEL_FREE, MODEL_BASED, PLANNING)
    counts: dict[tuple[str, int, str], float] = {}
    for column in shown:
        for x, graph in enumerate(graphs):
            choices = column.choices(referee.lab, graph)
            seeds = [Counter(m["name"] for m in c.moves if m not in CLEAN_UP) for c in choices]
            for rule in set().union(*seeds):
                counts[column.title, x, rule] = mean(seed[rule] for seed in seeds)
    names = sorted({rule for _, _, rule in counts})
    figure, axes = panels(len(shown), 1.8 + 0.13 * len(names), share_y=True)
    scale = PowerNorm(0.5, 0, max(counts.values(), default=1))
    for panel, column in zip(axes, shown, strict=True):
        grid = [[counts.get((column.title, x, n), 0) for x in range(len(graphs))] for n in names]
        image = panel.imshow(grid or [[0]], "Oranges", scale, aspect="auto", interpolation="none")
        labels = [graph.name + "*" * graph.held_out for graph in graphs]
        panel.set_xticks(range(len(graphs)), labels, rotation=90, fontsize=6)
        panel.set_yticks(range(len(names)), names, fontsize=7)
        panel.set(title=column.title)
    figure.colorbar(image, ax=axes, label="moves, mean of the seeds", aspect=40)
    figure.supxlabel("* held out", fontsize=7)
    return figure


def write_all(referee: Referee, folder: Path) -> None:
    figures.set_style("xflowrl")
    for draw in (learning, rewards, metrics, rules):
        figures.save(draw(referee), folder / f"xflowrl-{draw.__name__}.svg")
