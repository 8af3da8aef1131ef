"""Generalised linear models: minimise the mean deviance / 2 plus a penalty.

A model has a row of coefficients for each class, or just one row. Each row holds the intercept, and
then a coefficient for each column as the training set's `Gram` centres and scales it. The entries,
numbered row by row, are the *variables*. A *gradient* here points downhill, as a residual does.
"""
