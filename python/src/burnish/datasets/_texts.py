"""Observations for which Minari has no space, and which burnish therefore stores as text."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from burnish.datasets import _layout
from burnish.spaces import Graph


def decode(exact: dict[str, Any], text: str) -> Any:
    """Returns what an environment would give, by the kind of burnish's own space."""
    match exact.get("kind"):
        case "floats":
            return np.array(json.loads(text), np.float32)
        case "ints":
            return np.array(json.loads(text), np.int64)
        case "bytes":
            return base64.b64decode(text)
        case "graph":
            return _graph(exact["graph"], json.loads(text))
    return text


def encode(exact: dict[str, Any], value: Any) -> str:
    match exact.get("kind"):
        case "floats" | "ints":
            return _layout.to_json(np.ravel(value))
        case "bytes":
            return base64.b64encode(value).decode()
        case "graph" if isinstance(value, Mapping):
            return _layout.to_json(_plain_graph(value))
    if not isinstance(value, str):
        raise TypeError(f"a Text space cannot hold {type(value).__name__}")
    return value


def _graph(space: dict[str, Any], plain: dict[str, Any]) -> Graph:
    def indices(name: str) -> Any:
        return np.array(plain.get(name) or (), np.int64)

    def features(name: str, rows: int) -> Any:
        return np.array(plain.get(name) or (), np.float32).reshape(rows, len(space.get(name, ())))

    nodes, edges, sites = indices("node_types"), indices("edge_types"), plain.get("sites") or ()
    graph = Graph(
        x=features("node_features", len(nodes)),
        node_type=nodes,
        edge_index=np.stack([indices("from"), indices("to")]),
        edge_type=edges,
        edge_attr=features("edge_features", len(edges)),
        graph_attr=features("globals", 1),
        site_action=np.array([(s["index"], s["location"]) for s in sites], np.int64).reshape(-1, 2),
        site_size=np.array([len(s["nodes"] or ()) for s in sites], np.int64),
        site_node_index=np.array([node for s in sites for node in s["nodes"] or ()], np.int64),
    )
    graph.node_text = tuple(plain.get("node_text") or ())
    graph.site_moves = tuple(site["move"] for site in sites)
    return graph


def _plain_graph(graph: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the members of Go's env.Graph."""
    sizes = graph["site_size"]
    moves = getattr(graph, "site_moves", ()) or [""] * len(sizes)
    members = np.split(graph["site_node_index"], np.cumsum(sizes))[:-1]
    return {
        "node_types": graph["node_type"],
        "node_features": graph["x"].ravel(),
        "node_text": getattr(graph, "node_text", ()),
        "from": graph["edge_index"][0],
        "to": graph["edge_index"][1],
        "edge_types": graph["edge_type"],
        "edge_features": graph["edge_attr"].ravel(),
        "globals": graph["graph_attr"].ravel(),
        "sites": [
            {"index": index, "location": location, "move": move, "nodes": nodes}
            for (index, location), move, nodes in zip(
                graph["site_action"], moves, members, strict=True
            )
        ],
    }
