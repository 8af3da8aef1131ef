"""Models and comparisons in words and plain-text tables. All of it works on a loaded model."""
