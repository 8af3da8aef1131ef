"""Plots and the HTML page. Reads results, never fits."""
