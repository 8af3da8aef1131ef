"""From the linear predictor to the prediction, as in `Model.predict`. NULL stays NULL."""

from typing import Any

from shrinkage.export.sql.query import Query, case, total
from shrinkage.workflow.saved.link import Link


def bounded(query: Query, value: str, bounds: tuple[float, float] | None) -> str:
    if bounds is None:
        return value
    value, (low, high) = query.let("sum", value), map(query.dialect.number, bounds)
    return case([(f"{value} < {low}", low), (f"{value} > {high}", high)], value)


def exp(query: Query, value: str) -> str:
    """PostgreSQL raises an error where the result would round to zero."""
    value = query.let("exponent", value)
    return case([(f"{value} < -700", "0")], f"exp({value})")


def outputs_of(query: Query, etas: list[str], link: Link, classes: Any) -> dict[str, str]:
    """The columns that `write_predictions` adds. `etas` has one name, or one for each class."""
    dialect = query.dialect
    if classes is None:
        mean = exp(query, etas[0]) if link.exponentiates else etas[0]
        return {"prediction": mean + f" * {dialect.number(link.smearing)}" * link.log_target}
    if len(etas) == 1:
        etas = [query.let("linear", f"0 * {etas[0]}"), *etas]
    largest = query.let("largest", f"{dialect.greatest}({', '.join(etas)})")
    odds = [query.let("odds", exp(query, f"{eta} - {largest}")) for eta in etas]
    whole = query.let("all_odds", total(odds))
    if isinstance(classes[0], str | bool):
        labels = [
            dialect.text(own) if isinstance(own, str) else str(own).upper() for own in classes
        ]
        prediction = case(zip(etas, labels, strict=True), subject=largest)
    else:
        terms = [f"{dialect.number(n)} * {own}" for n, own in zip(classes, odds, strict=True)]
        prediction = f"({total(terms)}) / {whole}"
    shares = {f"probability_{n}": f"{own} / {whole}" for n, own in zip(classes, odds, strict=True)}
    return {"prediction": prediction} | shares
