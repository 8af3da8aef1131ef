"""Plots of paths, fitted estimators, table models and analyses.

Each function takes a result and an optional matplotlib `ax`, and returns the axes that it drew on.

>>> import numpy as np
>>> from matplotlib.figure import Figure
>>> from shrinkage import fit_path
>>> X, y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.array([0, 1, 2, 4])
>>> ax = path(fit_path(X, y), against="norm", names=["age", "sex"], ax=Figure().add_subplot())
>>> [text.get_text() for text in ax.texts]
['age', 'sex']
"""

from shrinkage.report.analyses import bias_variance, learning_curve, stability
from shrinkage.report.classes import calibration, lift, roc
from shrinkage.report.components import loadings, outliers, scores
from shrinkage.report.diagnostics import predictions, qq, residuals, scale_location
from shrinkage.report.effects import effects
from shrinkage.report.geometry import geometry
from shrinkage.report.influence import leverage
from shrinkage.report.methods import coefficients, comparison
from shrinkage.report.paths import cross_validation, path
from shrinkage.report.selection import stepwise, subset_criteria, subset_members

__all__ = [
    "bias_variance",
    "calibration",
    "coefficients",
    "comparison",
    "cross_validation",
    "effects",
    "geometry",
    "learning_curve",
    "leverage",
    "lift",
    "loadings",
    "outliers",
    "path",
    "predictions",
    "qq",
    "residuals",
    "roc",
    "scale_location",
    "scores",
    "stability",
    "stepwise",
    "subset_criteria",
    "subset_members",
]
