"""Treatment effects hold their level among confounders, on both fronts."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

import shrinkage
from benchmarks.inference_rates import confounded
from shrinkage import InputError, treatment_effect


@pytest.mark.parametrize(("n", "p"), [(400, 200), (100, 300)])
def test_the_level_holds_and_a_real_effect_is_found(n, p):
    def p_value(seed, effect):
        X, d, y = confounded(seed, n, p, effect=effect)
        return treatment_effect(X, y, treatment=d).p_values[0]

    assert np.mean([p_value(seed, 0.0) < 0.05 for seed in range(100)]) <= 0.08
    assert np.mean([p_value(seed, 0.5) < 0.05 for seed in range(20)]) >= 0.8


def test_it_is_least_squares_on_the_controls_that_it_names(route):
    X, d, y = confounded(1, 150, 60, effect=1.0)
    found = treatment_effect(X, y, treatment=d)
    assert {"x0", "x1", "x2", "x3", "x4"} <= set(found.controls)
    assert len(found.controls) < 20
    kept = X[:, [int(name[1:]) for name in found.controls]]
    expected = sm.OLS(y, sm.add_constant(np.column_stack([d, kept]))).fit(cov_type="HC3")
    assert_allclose([found.estimates, found.std_errors], [expected.params[1:2], expected.bse[1:2]])


def test_storage_units_and_the_way_of_naming_do_not_matter():
    X, d, y = confounded(2, 120, 80)
    expected = treatment_effect(X, y, treatment=d)
    frame = pd.DataFrame(X * np.geomspace(1e-4, 1e4, 80)).add_prefix("c").assign(dose=d)
    for data, treatment in [
        (sparse.csr_array(X), list(d)),
        (frame, "dose"),
        (frame.to_numpy(), [80]),
        (frame.drop(columns="dose"), frame.dose),
    ]:
        assert_allclose(treatment_effect(data, y, treatment).intervals, expected.intervals)
    assert treatment_effect(frame, y, ["dose", "c7"]).names == ("dose", "c7")


def test_groups_cluster_the_errors():
    X, d, y = confounded(3, 60, 40)
    copies = np.repeat(np.arange(60), 10)
    alone = treatment_effect(X[copies], y[copies], d[copies])
    grouped = treatment_effect(X[copies], y[copies], d[copies], groups=copies)
    assert grouped.std_errors[0] > 2.5 * alone.std_errors[0]


def test_forced_columns_are_doubly_selected_on_tables_and_arrays():
    rejections = []
    for seed in range(12):
        X, d, y = confounded(seed, 400, 200)
        expected = treatment_effect(X, y, d)
        frame = pd.DataFrame(X).add_prefix("c").assign(d=d)
        on_table = shrinkage.fit(frame.assign(y=y), "y", force="d", folds=4).inference()
        on_arrays = shrinkage.split_inference(shrinkage.Lasso(0.2, force="d"), frame, y)
        for found in (on_table, on_arrays):
            assert found.p_values[found.names.index("d")] == pytest.approx(expected.p_values[0])
        rejections.append(expected.p_values[0] < 0.05)
    assert sum(rejections) <= 2


def test_mistakes_are_named():
    X, d, y = confounded(0, 50, 6)
    with pytest.raises(InputError, match="one value for each of 50 rows"):
        treatment_effect(X, y, d[:40])
    with pytest.raises(InputError, match="controls determine it"):
        treatment_effect(X, y, X[:, 2])
