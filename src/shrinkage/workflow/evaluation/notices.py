"""Notices that only the cross-products or the held-out errors reveal."""

import numpy as np

from shrinkage.arrays import Mask
from shrinkage.families import GAUSSIAN
from shrinkage.problem.gram import FullGram, Gram
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.tables.header import listed
from shrinkage.text import series
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.describe.notices import DOMINANT, bounded_notice
from shrinkage.workflow.evaluation.scoring import LOSS, Tally
from shrinkage.workflow.saved.link import Link

_ALL_BUT_EQUAL = 0.999
_FEWEST_TO_DOMINATE = 30
_SAME = 1 - 1e-11


def column_notices(design: Design, gram: Gram) -> list[str]:
    names, notices = design.layout.names, []
    correlations = np.abs(gram.xy) / np.sqrt(gram.yy or np.inf)
    copies = _copies(gram)
    # Cells often go missing together, and the user can do nothing about our indicators of them.
    own = gram.varies & [column.kind != "missing" for column in design.layout.columns]
    if repeated := [j for j in copies if own[j]]:
        pairs = [f"{listed([names[j]])} (as {listed([names[copies[j]]])})" for j in repeated[:5]]
        pairs += [f"{len(repeated) - 5:,} more"] * (len(repeated) > 5)
        notices.append(
            "Some columns repeat others, up to scale, so their effects cannot be told apart: "
            f"{series(pairs)}."
        )
    columns = np.concatenate(design.terms)
    if isinstance(gram, FullGram) and len(columns) < gram.n_rows - 1:
        aliased = qr_factor(gram, columns, from_rows=False).aliased
        if combined := [names[j] for j in aliased if own[j] and j not in copies]:
            notices.append(
                "Some columns are combinations of earlier ones (aliased), so only their joint "
                f"effect is known: {listed(combined, 5)}."
            )
    suspects = correlations > _ALL_BUT_EQUAL
    if design.schema.log_target:  # A copy of the target is not linear in its logarithm.
        suspects |= _equal_to_raw_target(design)
    if separating := [names[j] for j in design.support.separating]:
        notices.append(
            f"Methods without a penalty leave out {listed(separating, 5)}, whose effect would be "
            "infinite: those rows lack one of the target's outcomes."
        )
    if gram.n_rows > 5 and (leaks := [names[j] for j in np.flatnonzero(suspects)]):
        notices.append(
            f"The target is all but equal to {listed(leaks, 5)}. If that is not known before the "
            "target is, it is a leak: leave it out with --drop."
        )
    return notices


def error_notices(tally: Tally, method: int, link: Link) -> list[str]:
    """Of one method's held-out rows."""
    notices = []
    if count := int(tally.n_bounded[method]):
        notices.append(bounded_notice(count, "held-out row"))
    n_rows = tally.held_out.count
    losses, rows = tally.worst[method, :, : max(n_rows // 100, n_rows >= _FEWEST_TO_DOMINATE)]
    shares = np.cumsum(losses) / (tally.held_out.sums[method, LOSS] or np.inf)
    if (shares > 0.5).any():  # These few rows pick the winner.
        count = int(np.argmax(shares > 0.5)) + 1
        named = series([f"{int(row) + 1:,}" for row in np.sort(rows[:count])])
        notices.append(
            f"{DOMINANT}{'s' * (count > 1)} {named} {'make' if count > 1 else 'makes'} "
            f"{shares[count - 1]:.0%} of the held-out "
            f"{'squared error' if link.family == GAUSSIAN else 'deviance'}. Check for mistakes "
            f"there{'; MAE is less swayed' * (link.family == GAUSSIAN)}."
        )
    return notices


def _copies(gram: Gram) -> dict[int, int]:
    """Each column that repeats an earlier one. Copies correlate equally with the target."""
    varying = np.flatnonzero(gram.varies)
    order = varying[np.argsort(np.abs(gram.xy[varying]), kind="stable")]
    breaks = np.flatnonzero(np.diff(np.abs(gram.xy[order])) > 1e-10 * np.sqrt(gram.yy)) + 1
    copies: dict[int, int] = {}
    for run in np.split(order, breaks):
        if 1 < len(run) <= 1000:
            run = np.sort(run)
            first = (np.abs(gram.block(run)) > _SAME).argmax(axis=1)
            copies |= {int(run[k]): int(run[j]) for k, j in enumerate(first) if j != k}
    return dict(sorted(copies.items()))


def _equal_to_raw_target(design: Design) -> Mask:
    x, y = design.first_rows()
    x, y = x - x.mean(axis=0), y - y.mean()
    lengths = np.linalg.norm(x, axis=0) * np.linalg.norm(y)
    return np.abs(y @ x) > _ALL_BUT_EQUAL * lengths
