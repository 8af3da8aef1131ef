"""Each basis's prior variance, from the data and from the other bases of its kind.

Maximising the marginal likelihood for each basis alone keeps a third of the useless ones. Instead,
the variances of a kind (lines, curves, levels or pairs) are drawn from one distribution: zero with
some chance, and otherwise log-normal. The posterior averages over that distribution too. So where
no curve is real they all vanish, and where the lines are alike they share a penalty, as in ridge.
"""

import numpy as np

from shrinkage.arrays import Floats

# The variances that a basis may have, as multiples of the variance of the mean of all the rows.
RATIOS = np.append(0.0, 10 ** np.arange(-0.5, 10.1, 0.5))
_WIDTHS = (0.25, 1.0)  # Of the log-normal, in powers of ten.
# By kind: each chance that a basis is useless, and how likely that chance is.
USELESS = {
    "line": {0.0: 0.5, 0.5: 0.2, 0.9: 0.1, 1.0: 0.2},
    "curve": {0.0: 0.1, 0.5: 0.1, 0.9: 0.1, 1.0: 0.7},
    "levels": {0.0: 0.3, 0.5: 0.3, 0.9: 0.1, 1.0: 0.3},
    "pair": {0.0: 0.05, 0.5: 0.1, 0.9: 0.1, 0.99: 0.1, 1.0: 0.65},
}


class Hyperprior:
    """For one kind. It remembers the bases that were left out, which still tell of the rest."""

    def __init__(self, kind: str) -> None:
        logs = np.log10(RATIOS[1:])
        distances = logs - logs[:, None]
        shapes = np.vstack([np.exp(-((distances / width) ** 2) / 2) for width in _WIDTHS])
        shapes /= shapes.sum(axis=1, keepdims=True)
        chances = USELESS[kind]
        self._distributions = np.vstack(
            [np.insert((1 - useless) * shapes, 0, useless, axis=1) for useless in chances]
        )
        self._log_weights = np.repeat(np.log(list(chances.values())), len(shapes))

    def posterior(self, log_likelihoods: Floats) -> Floats:
        """Both are (bases, `RATIOS`)."""
        likelihoods, evidence = self._evidence(log_likelihoods)
        logs = self._log_weights + np.log(evidence).sum(axis=0)
        chances = likelihoods * ((np.exp(logs - logs.max()) / evidence) @ self._distributions)
        return chances / chances.sum(axis=1, keepdims=True)

    def remember(self, log_likelihoods: Floats) -> None:
        self._log_weights += np.log(self._evidence(log_likelihoods)[1]).sum(axis=0)

    def _evidence(self, log_likelihoods: Floats) -> tuple[Floats, Floats]:
        relative = log_likelihoods.astype(float) - log_likelihoods.max(axis=1, keepdims=True)
        likelihoods = np.exp(np.maximum(relative, -200))
        return likelihoods, likelihoods @ self._distributions.T


def log_bayes_factors(squares: Floats, information: Floats, ratios: Floats | float) -> Floats:
    """For coefficients of prior variance `ratios`·φ, against zero. `squares` is gradient²/φ."""
    widening = 1 + ratios * information
    return (ratios * squares / widening - np.log(widening)) / 2
