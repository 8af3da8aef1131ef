"""Fit each method to a table, with and without each scoring fold."""
