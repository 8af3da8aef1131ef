"""Compiled loops over arrays and scalars."""
