"""Diagrams of nodes and arrows as graphs. docs/diagrams.md describes the method."""

from dsh_vision.scene.graphs.engine import extract_graphs

__all__ = ["extract_graphs"]
