"""Choosing from a path, and judging the choice."""
