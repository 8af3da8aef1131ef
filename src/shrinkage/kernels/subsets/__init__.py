"""Kernels of stepwise and best-subset selection."""
