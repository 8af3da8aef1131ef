"""Factorisations and products that are too small for BLAS."""
