"""Linear regression that does not overfit."""
