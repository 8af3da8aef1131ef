"""Which methods tie, whether they beat the mean, and which to take."""

from collections.abc import Sequence

from shrinkage.methods.registry import ADDITIVE
from shrinkage.text import figure, series
from shrinkage.workflow.describe.words import baseline_name, counted_columns
from shrinkage.workflow.saved.record import SMALL_LOSS, TIE, Record, Score

# A simpler model is advised if it keeps at most this share of the best's columns.
_MUCH_SIMPLER = 2 / 3


def ties_with_best(score: Score) -> bool:
    return score.difference <= TIE * score.difference_se + 1e-9 * score.loss.held_out


def ties(scores: Sequence[Score]) -> list[Score]:
    """The others whose error cannot be told from that of the first, which is the best."""
    best, *others = scores
    mean = next(score for score in scores if score.method == "mean")
    if not best.beats_mean:
        return [score for score in others if score is mean or ties_with_best(score)]
    # A few wild errors give a standard error so large that anything would tie.
    return [s for s in others if s.difference < mean.difference and ties_with_best(s)]


def simpler_choice(scores: Sequence[Score]) -> Score | None:
    """The method with the fewest columns among those that surely lose little against the best."""
    best = scores[0]
    safe = [
        score
        for score in ties(scores)
        if score.beats_mean
        and score.method != ADDITIVE
        and score.columns <= _MUCH_SIMPLER * best.columns
        and score.difference + TIE * score.difference_se <= SMALL_LOSS * best.loss.held_out
    ]
    return min(safe, key=lambda score: score.columns, default=None)


def beats_baseline(record: Record) -> bool:
    score, baseline = record.score, record.baseline
    if score.beats_mean is not None:
        return score.beats_mean
    # Format 1 lacks the test. Both are paired with the best method, so the sum is an upper bound.
    margin = TIE * (score.difference_se + baseline.difference_se)
    return baseline.rmse - score.rmse > margin + 1e-9 * baseline.rmse


def model_verdict(record: Record) -> str:
    score, own, mean = record.score, record.score.loss, record.baseline.loss.held_out
    gain, rival = mean - own.held_out, baseline_name(score)
    if not beats_baseline(record):
        return (
            f"{score.method} does not beat predicting {rival} by more than chance would: its "
            f"held-out {own.name} is {figure(own.held_out)} against {figure(mean)}."
        )
    return (
        f"{score.method} predicts held-out rows with {'an' if own.name == 'RMSE' else 'a'} "
        f"{own.name} of {figure(own.held_out)} (standard error {figure(own.standard_error, 2)}). "
        f"That is {gain / (mean or 1.0):.0%} below the {figure(mean)} of predicting {rival}, and "
        "more than chance would give."
    )


def verdict(scores: Sequence[Score]) -> str:
    """`scores` has the best first, and includes the mean."""
    best, own, rival = scores[0], scores[0].loss, baseline_name(scores[0])
    mean = next(score for score in scores if score.method == "mean").loss.held_out
    if not best.beats_mean:
        kind = "" if ADDITIVE in {score.method for score in scores} else "linear "
        why = f"These columns show no {kind}signal that holds on new rows."
        if own.held_out < (1 - SMALL_LOSS) * mean:
            why = (
                f"{best.method} comes closest, at {figure(own.held_out)}, but these rows are too "
                "few or too uneven to be sure of it."
            )
        return (
            f"None of the methods beats predicting {rival} (held-out {own.name} {figure(mean)}) by "
            f"more than chance would. {why}"
        )
    sentences = [
        f"{best.method} is best, with a held-out {own.name} of {figure(own.held_out)} (standard "
        f"error {figure(own.standard_error, 2)}) against {figure(mean)} for predicting {rival}."
    ]
    if tied := ties(scores):
        sentences.append(
            f"{series([score.method for score in tied])} {'ties' if len(tied) == 1 else 'tie'} "
            "with it, within two standard errors of the paired difference."
        )
        sentences += _preference(scores)
        if simplest := simpler_choice(scores):
            loss = (simplest.difference + TIE * simplest.difference_se) / (own.held_out or 1.0)
            sentences.append(
                f"For a simpler model take {simplest.method}, which keeps "
                f"{counted_columns(simplest.columns)} rather than {best.columns} and is at most "
                f"{max(loss, 0):.1%} worse."
            )
    elif len(scores) > 2:
        sentences.append("No other method ties with it.")
    sentences += _gain_of_curves(scores)
    if len(scores) > 2:
        sentences.append(
            "The winner's score is a little optimistic, since it was picked for winning."
        )
    return " ".join(sentences)


def _preference(scores: Sequence[Score]) -> list[str]:
    """Why the best is not the straight line with the lowest error, if it is not."""
    lowest = min((s for s in scores if s.method != ADDITIVE), key=lambda s: s.difference)
    if lowest.difference >= 0:
        return []
    return [
        f"{lowest.method} is lower by {figure(-lowest.difference, 2)}, but {scores[0].method} is "
        "preferred, since its effects change less from one sample to the next."
    ]


def _gain_of_curves(scores: Sequence[Score]) -> list[str]:
    """What the additive model gained over the best straight line, if both were compared."""
    additive = next((score for score in scores if score.method == ADDITIVE), None)
    line = next((score for score in scores if score.method not in (ADDITIVE, "mean")), None)
    if additive is None or line is None:
        return []
    if additive is not scores[0]:
        beyond = " beyond chance" * (additive.difference < 0)
        return [f"Curves and pairs gain nothing{beyond} here, so a straight line will do."]
    share = line.difference / (line.loss.held_out or 1.0)
    return [
        f"Curves and pairs gain {share:.{0 if share > 0.1 else 1}%} over the best straight line, "
        f"{line.method}, whose {line.loss.name} is {figure(line.loss.held_out)}."
    ]
