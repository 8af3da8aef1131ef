"""A table as the engine reads it: encoded rows, their folds, and each column's role."""
