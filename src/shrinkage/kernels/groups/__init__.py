"""Kernels of the group lasso."""
