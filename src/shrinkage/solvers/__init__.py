"""Algorithms that turn a Gram and a penalty into a Path."""
