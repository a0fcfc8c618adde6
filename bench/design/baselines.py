"""Other ways to choose designs from a log: at random, by boosted trees, and by Optuna's TPE."""

import itertools
import math
import random
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from numpy.typing import NDArray
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from tasks import PROPOSALS, Outcome, Row, Task, read

DRAWS = 101

Design = tuple[Any, ...]
Matrix = NDArray[Any]


class Problem:
    """What a baseline may know: a log, and the candidates or else the product of its values."""

    def __init__(self, task: Task, log: Sequence[Row]) -> None:
        self.task = task
        self.designs: list[Design] = task.designs(log)
        self.logged = set(self.designs)
        self.objectives = np.array([task.objective(row) for row in log])
        listed = task.designs(read(task.candidates)) if task.candidates else []
        self.levels = [sorted(set(column)) for column in zip(*self.designs, *listed, strict=True)]
        self.ordered = [
            name not in task.table["categorical_parameters"] for name in task.parameters
        ]
        pool = listed or itertools.product(*self.levels)
        self.new: list[Design] = [design for design in pool if design not in self.logged]

    def indices(self, designs: Sequence[Design]) -> Matrix:
        places = [{value: i for i, value in enumerate(levels)} for levels in self.levels]
        return np.array([[at[v] for at, v in zip(places, d, strict=True)] for d in designs])

    def features(self, designs: Sequence[Design], ranks: bool) -> Matrix:
        """Each value's rank, or else the logarithms of numbers and a column for each word."""
        if ranks:
            return self.indices(designs)
        columns = [
            np.log2(1 + np.array(levels))[index, None] if ordered else np.eye(len(levels))[index]
            for levels, ordered, index in zip(
                self.levels, self.ordered, self.indices(designs).T, strict=True
            )
        ]
        return np.hstack(columns)

    def judge(self, proposals: Sequence[Design]) -> Outcome:
        return self.task.judge(proposals, self.logged)


def median_draw(task: Task, new: Sequence[Design], seed: int) -> Outcome:
    rng = random.Random(seed)
    draws = [task.judge(rng.sample(new, PROPOSALS), set()) for _ in range(DRAWS)]
    score = statistics.median(draw.score for draw in draws)
    return Outcome(score, statistics.median_low(draw.feasible for draw in draws))


def at_random(p: Problem, seed: int) -> Outcome:
    return median_draw(p.task, p.new, seed)


def boosting(p: Problem, seed: int, ranks: bool = False) -> Outcome:
    """The best predictions among the designs that are at least 50% likely to be feasible."""
    settings = {"n_estimators": 200, "max_depth": 4, "random_state": seed}
    logged, new = p.features(p.designs, ranks), p.features(p.new, ranks)
    works = np.isfinite(p.objectives)
    model = GradientBoostingRegressor(**settings).fit(logged[works], np.log(p.objectives[works]))
    order = np.argsort(model.predict(new), kind="stable")
    if not works.all():
        chance = GradientBoostingClassifier(**settings).fit(logged, works).predict_proba(new)[:, 1]
        order = order[chance[order] >= 0.5]
    return p.judge([p.new[i] for i in order[:PROPOSALS]])


def ordered_boosting(p: Problem, seed: int) -> Outcome:
    return boosting(p, seed, ranks=True)


def tpe(p: Problem, seed: int) -> Outcome:
    """TPE ignores failed trials and knows no candidates, so it is helped twice: a failure
    counts as the worst value, and each suggestion moves to the nearest new design."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    names, counts = p.task.parameters, [len(levels) for levels in p.levels]
    distributions: dict[str, Any] = {
        name: optuna.distributions.IntDistribution(0, count - 1)
        if ordered
        else optuna.distributions.CategoricalDistribution(range(count))
        for name, count, ordered in zip(names, counts, p.ordered, strict=True)
    }
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(sampler=sampler)
    for index, value in zip(p.indices(p.designs).tolist(), p.objectives.tolist(), strict=True):
        params = dict(zip(names, index, strict=True))
        study.add_trial(
            optuna.create_trial(params=params, distributions=distributions, value=value)
        )
    new, spans = p.indices(p.new), np.maximum(np.array(counts) - 1, 1)
    taken: list[int] = []
    for _ in range(PROPOSALS):
        params = study.ask(distributions).params
        gaps = np.abs(new - [params[name] for name in names])
        distances = np.where(p.ordered, gaps / spans, gaps > 0).sum(axis=1)
        distances[taken] = math.inf
        taken.append(int(distances.argmin()))
    return p.judge([p.new[i] for i in taken])
