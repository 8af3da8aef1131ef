"""The report's plots, each as SVG with a sentence on how to read it."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from shrinkage.analysis.stability import Stability
from shrinkage.methods.registry import ADDITIVE
from shrinkage.report import (
    analyses,
    classes,
    components,
    diagnostics,
    effects,
    methods,
    paths,
    selection,
)
from shrinkage.report.canvas import height_for
from shrinkage.report.lines import function_of
from shrinkage.report.reading import selection_of
from shrinkage.report.term_axes import Scale
from shrinkage.solvers.components import Components
from shrinkage.text import printable
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.describe.terms import describe_term
from shrinkage.workflow.model import TableModel

# Narrow enough to read on a phone, so that a wide screen shows two abreast.
_WIDTH, _HEIGHT = 4.7, 3.3
_TOP = 12
# Text stays text, so that the browser's fonts draw every script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "shrinkage",
    "font.size": 10.5,
    "axes.labelsize": 9.5,
}
_READING = {
    "Methods against the best": (
        "Each bar spans two standard errors of the difference from the best method, on the same "
        "rows. A method whose bar reaches zero may be just as good."
    ),
    "Coefficients across methods": (
        "Dots right of zero raise the prediction, and a ring is an exact zero. A row marked "
        "overall is the size of a whole category. Trust the effects on which the methods agree."
    ),
    "Largest effects": (
        "The change in the prediction for one standard deviation of each column, with the others "
        "held fixed. Where effects multiply, it is the change in a logarithm."
    ),
    "Tuning": (
        "Models grow more complex to the right. The training error keeps falling; where the "
        "held-out error turns upwards, the model has begun to fit noise."
    ),
    "Coefficient path": (
        "Each line is a coefficient as the model is allowed to grow. The largest in the chosen "
        "model are named."
    ),
    "Steps": (
        "Each row adds (+) or removes (−) a term. Steps that barely move the criterion could well "
        "differ on other rows."
    ),
    "Criteria by size": (
        "Each criterion is best where its line touches zero, at the size in the legend. A category "
        "counts as one term but is charged for each level, so the chosen model can lie below these "
        "lines."
    ),
    "Best subsets": (
        "A mark says that the term is in the subset of that size with the least RSS. The chosen "
        "model's size is orange."
    ),
    "Selection frequency": (
        "How often each term is kept when the model sees only half of the rows. A term that comes "
        "and goes should not be read as a finding."
    ),
    "Scores": (
        "Each row on the first two components. Clusters show kinds of rows, and those far outside "
        "the ellipse are unusual."
    ),
    "Loadings": "How much each column moves with each of the first components.",
    "Outliers": (
        "Rows to the right are extreme along the components, and rows at the top are unlike "
        "anything that the components describe. The farthest carry their row numbers."
    ),
    "Predicted and actual": (
        "Each row was predicted by a model that had not seen it. The closer to the line, the "
        "better."
    ),
    "Residuals": (
        "A level band around zero is good. A bend means a missing curve or interaction, and a "
        "funnel that errors grow with the prediction, which a log target often cures."
    ),
    "Calibration": (
        "Rows are binned by their held-out probability. On the line, the probabilities can be "
        "taken at face value."
    ),
    "ROC curve": (
        "As the threshold falls, more of a class is found, and more other rows are taken for it. "
        "The further above the diagonal, the better the ranking."
    ),
    "Lift": (
        "A lift of 3 at 0.1 says that the likeliest tenth of the rows holds three times its share "
        "of the class."
    ),
    "Normal Q-Q plot": (
        "Points on the line are normal errors. Ends that swing away steeply mean that large errors "
        "are commoner than the RMSE suggests."
    ),
}


@dataclass(frozen=True)
class Picture:
    title: str
    reading: str
    svg: Markup


Drawing = tuple[str, Callable[..., Any], float]  # its title, how to draw it on `ax`, its height


def comparison_pictures(result: Ranking) -> list[Picture]:
    height = height_for(max(len(result.models), _TOP))
    drawings = [("Methods against the best", partial(methods.comparison, result), height)]
    if len(result.models.keys() - {"mean", ADDITIVE}) > 1:
        draw = partial(methods.coefficients, result, top=_TOP)
        drawings.append(("Coefficients across methods", draw, height + 1.2))
    return [_picture(*drawing) for drawing in drawings]


def term_pictures(model: TableModel) -> list[Picture]:
    """Of the leading terms, unless they are all straight, when the table says as much."""
    if model.method != ADDITIVE and model.schema.degree == 1 and not model.schema.interactions:
        return []
    function = function_of(model)
    scale = Scale.of(function, model.schema)
    return [
        _picture(
            printable(term.name),
            partial(effects.draw_term, term, scale),
            effects.height_of(term),
            _sentence(describe_term(term, function, model.schema)) if model.terms else "",
        )
        for term in function.terms[:_TOP]
    ]


def _sentence(words: str) -> str:
    return printable(f"{words[0].upper()}{words[1:]}.")


def model_pictures(model: TableModel, stability: Stability | None) -> list[Picture]:
    return [_picture(*drawing) for drawing in _drawings(model, stability)]


def _drawings(model: TableModel, stability: Stability | None) -> Iterator[Drawing]:
    training = model.training
    if training is not None and training.fit.searches:
        yield "Tuning", partial(paths.cross_validation, model), _HEIGHT
        yield "Coefficient path", partial(paths.path, model, labels=8), _HEIGHT
    elif training is not None and (found := selection_of(model)) is not None:
        tall = max(height_for(min(len(found.path), selection.MOST_ROWS)) - 0.5, _HEIGHT)
        if found.steps is not None:
            yield "Steps", partial(selection.stepwise, model), tall
        else:
            yield "Criteria by size", partial(selection.subset_criteria, model), tall
            yield "Best subsets", partial(selection.subset_members, model, top=_TOP + 5), tall
    if training is not None and isinstance(training.fit.details, Components) and model.effects:
        yield "Scores", partial(components.scores, model), _HEIGHT
        yield "Loadings", partial(components.loadings, model), _HEIGHT + 1
        yield "Outliers", partial(components.outliers, model), _HEIGHT
    if model.effects:
        yield "Largest effects", partial(methods.coefficients, model, top=_TOP), _HEIGHT
    if stability is not None and stability.selections.any():
        yield "Selection frequency", partial(analyses.stability, stability, top=_TOP), _HEIGHT
    if training is not None and model.classes is not None:
        yield "Calibration", partial(classes.calibration, model), _HEIGHT
        yield "ROC curve", partial(classes.roc, model), _HEIGHT
        yield "Lift", partial(classes.lift, model), _HEIGHT
    elif training is not None:
        yield "Predicted and actual", partial(diagnostics.predictions, model), _HEIGHT
    if training is not None and model.family == "gaussian":
        yield "Residuals", partial(diagnostics.residuals, model), _HEIGHT
        yield "Normal Q-Q plot", partial(diagnostics.qq, model), _HEIGHT


def _picture(
    title: str, draw: Callable[..., Any], height: float, reading: str | None = None
) -> Picture:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure((_WIDTH, height), layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(text := io.StringIO(), format="svg")
    # The prologue has a style sheet that would reach the whole page, and group ids would repeat.
    body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().split("</defs>", 1)[1])
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">')
    svg = opening.format(title, 72 * _WIDTH, 72 * height) + Markup(body)
    return Picture(title, _READING[title] if reading is None else reading, svg)
