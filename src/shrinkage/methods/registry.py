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
    stability: int = 0  # Among tied methods, `compare` takes the one with the highest.


# The one method that is not a straight line in the design's columns.
ADDITIVE = "additive"

_ENTRIES = {
    "mean": _Entry("least_squares:MeanMethod"),
    "ols": _Entry("least_squares:LeastSquaresMethod", True, 1),
    "ridge": _Entry("ridge:RidgeMethod", True, 5),
    "lasso": _Entry("elastic_net:LassoMethod", True, 3),
    "elastic-net": _Entry("elastic_net:ElasticNetMethod", True, 4),
    "relaxed-lasso": _Entry("relaxed_lasso:RelaxedLassoMethod"),
    "adaptive-lasso": _Entry("adaptive_lasso:AdaptiveLassoMethod"),
    "group-lasso": _Entry("group_lasso:GroupLassoMethod", stability=3),
    "mcp": _Entry("concave:MCPMethod"),
    "scad": _Entry("concave:SCADMethod"),
    "lars": _Entry("lars:LarsMethod", stability=3),
    "forward": _Entry("stepwise:ForwardMethod", True),
    "backward": _Entry("stepwise:BackwardMethod", True),
    "stepwise": _Entry("stepwise:StepwiseMethod", True),
    "best-subset": _Entry("best_subset:BestSubsetMethod", True),
    "pls": _Entry("components:PLSMethod", True, 2),
    "pcr": _Entry("components:PCRMethod", stability=2),
    ADDITIVE: _Entry("additive:AdditiveMethod", True),
}
METHODS = tuple(_ENTRIES)
DEFAULT_METHODS = tuple(name for name, entry in _ENTRIES.items() if entry.is_compared)


def method_named(name: str) -> "type[Method]":
    return resolve_name(f"{__package__}.{_ENTRIES[name].place}")


def stability_rank(name: str) -> int:
    """Higher for a method whose effects change less from one sample to the next."""
    return _ENTRIES[name].stability


def listing_methods(function: Function) -> Function:
    """Fill in {methods} and {default_methods} in a function's docstring."""
    lists = {"{methods}": METHODS[1:], "{default_methods}": DEFAULT_METHODS}
    for field, names in lists.items():
        function.__doc__ = (function.__doc__ or "").replace(field, ", ".join(names))
    return function
