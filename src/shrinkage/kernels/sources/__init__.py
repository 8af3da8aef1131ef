"""Passes over the rows of X."""
