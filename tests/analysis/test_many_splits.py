"""P-values over many splits, and the bound of stability selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.inference_rates import sparse_truth
from shrinkage import InputError, Lasso, selection_stability, split_inference
from shrinkage.analysis.many_splits import aggregate


def test_the_p_value_is_the_best_quantile_at_its_price():
    X, y = sparse_truth(0, 80, 30, size=0.5)
    results = [split_inference(Lasso(0.25), X, y, seed=seed) for seed in range(20)]
    adjusted = np.ones((20, 30))
    for row, result in zip(adjusted, results, strict=True):
        row[result.columns] = np.minimum(result.p_values[1:] * len(result.columns), 1)
    shares = np.arange(1, 21) / 20
    quantiles = np.quantile(adjusted, shares - 1e-9, axis=0, method="inverted_cdf")
    expected = np.minimum((1 - np.log(0.05)) * (quantiles / shares[:, None]).min(axis=0), 1)
    pooled = aggregate(results, 20)
    assert_allclose(pooled.p_values, expected[pooled.columns])
    assert (np.delete(expected, pooled.columns) == 1).all()


def test_findings_are_true_and_do_not_depend_on_the_seed():
    X, y = sparse_truth(1, 150, 300)
    for seed in range(3):
        result = split_inference(Lasso(0.3), X, y, splits=25, seed=seed)
        assert result.findings() == result.findings(control="fdr") == ["x0", "x1", "x2"]
    assert "over 25 splits" in repr(result)


def test_noise_gives_no_finding():
    def finds(seed):
        X, y = sparse_truth(seed, 60, 100, size=0.0)
        return bool(split_inference(Lasso(0.25), X, y, splits=10).findings())

    assert np.mean([finds(seed) for seed in range(40)]) <= 0.05


def test_stable_terms_keep_within_their_bound():
    false, bounds = [], []
    for seed in range(15):
        result = selection_stability(Lasso(0.3), *sparse_truth(seed, 100, 200), subsamples=20)
        assert {"x0", "x1", "x2"} <= set(result.stable())
        false.append(len(result.stable()) - 3)
        bounds.append(result.false_selections())
    assert np.mean(false) <= np.mean(bounds) <= 1.05
    size = result.selections.sum(axis=1).mean()
    assert result.false_selections(0.75) == pytest.approx(size**2 / (0.5 * 200))
    with pytest.raises(InputError, match=r"above 0\.5"):
        result.stable(0.5)
