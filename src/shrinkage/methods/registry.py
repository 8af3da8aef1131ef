"""The methods of `fit` and `compare`. Each loads when first used, so that help is instant."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from shrinkage.tuning.method import Method

Function = TypeVar("Function", bound=Callable[..., Any])


class _Entry(NamedTuple):
    place: str
    is_compared: bool = False  # by default


# The one method that is not a straight line in the design's columns.
ADDITIVE = "additive"

_ENTRIES = {
    "mean": _Entry("least_squares:MeanMethod"),
    "ols": _Entry("least_squares:LeastSquaresMethod", True),
    "ridge": _Entry("ridge:RidgeMethod", True),
    "lasso": _Entry("elastic_net:LassoMethod", True),
    "elastic-net": _Entry("elastic_net:ElasticNetMethod", True),
    "relaxed-lasso": _Entry("relaxed_lasso:RelaxedLassoMethod"),
    "adaptive-lasso": _Entry("adaptive_lasso:AdaptiveLassoMethod"),
    "group-lasso": _Entry("group_lasso:GroupLassoMethod"),
    "mcp": _Entry("concave:MCPMethod"),
    "scad": _Entry("concave:SCADMethod"),
    "lars": _Entry("lars:LarsMethod"),
    "forward": _Entry("stepwise:ForwardMethod", True),
    "backward": _Entry("stepwise:BackwardMethod", True),
    "stepwise": _Entry("stepwise:StepwiseMethod", True),
    "best-subset": _Entry("best_subset:BestSubsetMethod", True),
    "pls": _Entry("components:PLSMethod", True),
    "pcr": _Entry("components:PCRMethod"),
    ADDITIVE: _Entry("additive:AdditiveMethod", True),
}
METHODS = tuple(_ENTRIES)
STRAIGHT_METHODS = tuple(name for name in METHODS if name != ADDITIVE)
DEFAULT_METHODS = tuple(name for name, entry in _ENTRIES.items() if entry.is_compared)


def method_named(name: str) -> "type[Method]":
    return resolve_name(f"{__package__}.{_ENTRIES[name].place}")


def listing_methods(function: Function) -> Function:
    """Fill in {methods} and {default_methods} in a function's docstring."""
    lists = {"{methods}": METHODS[1:], "{default_methods}": DEFAULT_METHODS}
    for field, names in lists.items():
        function.__doc__ = (function.__doc__ or "").replace(field, ", ".join(names))
    return function
