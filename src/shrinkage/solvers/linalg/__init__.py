"""Decompositions that several solvers share."""
