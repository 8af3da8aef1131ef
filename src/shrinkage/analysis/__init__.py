"""Judging a fit: inference, stability, and bias against variance."""
