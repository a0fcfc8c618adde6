"""The summaries that evaluation scripts print. Each is 0 for no values."""

import numpy as np
from numpy.typing import ArrayLike


def geometric_mean(array_like: ArrayLike) -> float:
    """Is 0 too if any value is not positive."""
    values = np.asarray(array_like, dtype=float)
    return float(np.exp(np.log(values).mean())) if values.size and values.min() > 0 else 0.0


def arithmetic_mean(array_like: ArrayLike) -> float:
    return float(np.asarray(array_like).mean()) if np.size(array_like) else 0.0


def stdev(array_like: ArrayLike) -> float:
    """Is the population's standard deviation."""
    return float(np.asarray(array_like).std()) if np.size(array_like) else 0.0
