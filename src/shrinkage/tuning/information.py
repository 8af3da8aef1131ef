"""Choose a step of any path by an information criterion, without holding out any row."""

import warnings
from dataclasses import replace

import numpy as np

from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.results import Path
from shrinkage.solvers.criteria import LABELS, Criterion, resolve

_NAMES = ("auto", "aic", "bic", "ebic")


def choose_by(path: Path, criterion: str = "auto") -> Path:
    """The step with the least n·log(RSS/n) plus a charge for its degrees of freedom.

    As a model nears saturation its RSS vanishes even on pure noise, which the extended BIC
    allows for. AIC and BIC do not. So when the columns number at least three quarters of the rows,
    they leave out the steps that spend over half of the rows' degrees of freedom, with a warning
    if one would have won. Several targets are taken to have independent errors, each with its own
    variance.

    Args:
        criterion: "aic", "bic", the extended BIC "ebic", or "auto", which is BIC while there are
            over twice as many rows as columns and the extended BIC otherwise.

    >>> from shrinkage import fit_path
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> choose_by(fit_path(X, y), "bic").coefs[0].nonzero()
    (array([0]),)
    """
    if not isinstance(criterion, str) or criterion not in _NAMES:
        raise InputError(f"criterion is {criterion!r}; pass one of {', '.join(map(repr, _NAMES))}.")
    n, p, df = path.n_rows, path.n_columns, path.df
    # A path of subsets has its own criterion, which knows the columns that were forced in.
    own = getattr(path, "criterion", Criterion("bic", n, p, 0.0, bool(path.intercepts.any())))
    name = resolve(criterion, n, p, "bic")
    by_target = [replace(own, name=name, null_rss=null) for null in np.atleast_1d(path.null_rss)]
    rss = path.rss.reshape(len(path), -1).T
    scores = np.sum([one.score(rss[k], df) for k, one in enumerate(by_target)], axis=0)
    ranking = np.lexsort((df, scores))
    allowed = ~by_target[0].saturates(df) | (df == df.min())
    if not allowed[ranking[0]]:
        warnings.warn(
            f"{LABELS[name]} is least at {df[ranking[0]]:.0f} degrees of freedom for {n} rows, "
            "where it cannot tell signal from noise, so the choice was made among models that use "
            "at most half. Use cross-validation if more columns may matter.",
            ShrinkageWarning,
            stacklevel=2,
        )
    return path.take(int(ranking[allowed[ranking]][0]))
