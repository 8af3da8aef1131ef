"""Choosing from a path: cross-validation, grids and criteria."""
