"""Spaces of observations whose size varies, for which Gymnasium has none that fits.

Gymnasium's Text has a fixed alphabet and length, and its Graph has no place for types, globals
or sites. A vector environment gives a batch of these as a tuple.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

__all__ = ["BytesSpace", "Graph", "GraphSpace", "TextSpace"]

_SAMPLE_SIZE = 16


class Graph(dict[str, NDArray[Any]]):
    """A graph of N nodes, E edges and S sites, as arrays under PyTorch Geometric's names.

    The keys are x (N rows of features), node_type, edge_index (2 by E), edge_type, edge_attr
    (E rows), graph_attr (one row), site_action (S rows of index and location), site_size (the
    number of nodes of each site) and site_node_index (those nodes, site after site). Features
    are float32 and all else is int64.
    """

    node_text: tuple[str, ...] = ()
    """Empty, or a label for each node."""
    site_moves: tuple[str, ...] = ()
    """The name of each site's move."""


class _Unsized(gymnasium.Space[Any]):
    @property
    def is_np_flattenable(self) -> bool:
        """No array of fixed size holds an element."""
        return False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class TextSpace(_Unsized):
    """Any str."""

    def contains(self, x: Any) -> bool:
        """Report whether x is text."""
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Draw a few letters."""
        return "".join(map(chr, self.np_random.integers(ord("a"), ord("z") + 1, _SAMPLE_SIZE)))


class BytesSpace(_Unsized):
    """Any bytes."""

    def contains(self, x: Any) -> bool:
        """Report whether x is bytes."""
        return isinstance(x, bytes)

    def sample(self, mask: Any = None, probability: Any = None) -> bytes:
        """Draw a few bytes."""
        return self.np_random.bytes(_SAMPLE_SIZE)


class GraphSpace(_Unsized):
    """Any `Graph` with these types and columns. Each attribute is a tuple of names."""

    def __init__(
        self,
        node_types: Sequence[str],
        node_features: Sequence[str],
        edge_types: Sequence[str],
        edge_features: Sequence[str],
        graph_features: Sequence[str],
    ) -> None:
        super().__init__()
        self.node_types, self.node_features = tuple(node_types), tuple(node_features)
        self.edge_types, self.edge_features = tuple(edge_types), tuple(edge_features)
        self.graph_features = tuple(graph_features)

    def _layout(
        self, nodes: int, edges: int, sites: int, members: int
    ) -> dict[str, tuple[tuple[int, ...], int | None]]:
        """Give each array's shape, and for one of indices the number that they stay below."""
        return {
            "x": ((nodes, len(self.node_features)), None),
            "node_type": ((nodes,), len(self.node_types)),
            "edge_index": ((2, edges), nodes),
            "edge_type": ((edges,), len(self.edge_types)),
            "edge_attr": ((edges, len(self.edge_features)), None),
            "graph_attr": ((1, len(self.graph_features)), None),
            "site_action": ((sites, 2), 1 << 31),
            "site_size": ((sites,), members + 1),
            "site_node_index": ((members,), nodes),
        }

    def contains(self, x: Any) -> bool:
        """Report whether x has every array, with sizes that agree and indices in range."""
        if not isinstance(x, dict) or x.keys() != self._layout(0, 0, 0, 0).keys():
            return False
        if not all(isinstance(array, np.ndarray) for array in x.values()):
            return False
        sizes = x["node_type"].size, x["edge_type"].size, x["site_size"].size
        for key, (shape, limit) in self._layout(*sizes, int(x["site_size"].sum())).items():
            array = x[key]
            if array.shape != shape or array.dtype != (np.float32 if limit is None else np.int64):
                return False
            if not (np.isfinite(array) if limit is None else (array >= 0) & (array < limit)).all():
                return False
        return True

    def sample(self, mask: Any = None, probability: Any = None) -> Graph:
        """Draw a small graph with no sites."""
        edges = _SAMPLE_SIZE if self.edge_types else 0
        return Graph(
            (key, self.np_random.standard_normal(shape, np.float32))
            if limit is None
            else (key, self.np_random.integers(max(limit, 1), size=shape))
            for key, (shape, limit) in self._layout(_SAMPLE_SIZE, edges, 0, 0).items()
        )

    def _names(self) -> tuple[tuple[str, ...], ...]:
        nodes, edges = (self.node_types, self.node_features), (self.edge_types, self.edge_features)
        return (*nodes, *edges, self.graph_features)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GraphSpace) and self._names() == other._names()

    def __hash__(self) -> int:
        return hash(self._names())

    def __repr__(self) -> str:
        return (
            "GraphSpace({} node types, {} node features, {} edge types, {} edge features, "
            "{} graph features)"
        ).format(*map(len, self._names()))
