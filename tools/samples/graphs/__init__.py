"""Diagrams drawn by real tools, with their graphs, for tuning and measuring the diagram reader."""
