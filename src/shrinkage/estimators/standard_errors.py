"""The kinds of standard error that `summary` offers."""

from collections.abc import Callable
from typing import Any

from shrinkage.analysis.covariance import Covariance
from shrinkage.analysis.influence import AnyInference
from shrinkage.analysis.sandwich import clustered, hac, hc3
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count
from shrinkage.estimators.splits import group_codes
from shrinkage.problem.gram import Gram


def robust_from(
    fit: AnyInference, gram_of: Callable[[str], Gram], errors: Any, groups: Any, lags: Any
) -> Covariance | None:
    """None for classical errors. `gram_of(request)` gives the training rows, where needed."""
    kind = errors.lower() if isinstance(errors, str) else errors
    choice("errors", kind, ("classical", "hc3", "cluster", "hac"))
    if kind == "cluster" and groups is None:
        raise InputError('errors is "cluster", so pass groups: one label for each training row.')
    if groups is not None and kind not in ("cluster", "hac"):
        raise InputError(f'groups is given, but errors is {errors!r}. Pass errors="cluster".')
    if lags is not None and kind != "hac":
        raise InputError(f'lags is given, but errors is {errors!r}. Pass errors="hac".')
    if kind == "classical":
        return None
    gram = gram_of(f'errors="{kind}"')
    if kind == "hc3":
        return hc3(gram, fit)
    lags = lags if lags is None or lags == "auto" else count("lags", lags, 0)
    if groups is None:
        return hac(gram, fit, lambda block: block.rows, lags)
    codes = group_codes(groups, gram.source.n_rows)
    if kind == "hac":
        return hac(gram, fit, lambda block: codes[block.rows], lags)
    return clustered(gram, fit, lambda block: codes[block.rows])
