"""Inner solvers of the elastic net. Each solves a few alphas over a given set of columns."""
