"""The fit on arrays: its optimality conditions, its lookup tables, and refitting to more rows."""

import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator

from shrinkage.additive import backfitting
from shrinkage.additive.backfitting import Scratch
from shrinkage.additive.features import Variable
from shrinkage.additive.fitting import Specification, backfit
from shrinkage.additive.lookups import lookups_of
from shrinkage.additive.observations import Observations
from shrinkage.additive.polishing import Polishing
from shrinkage.additive.terms import date_part, interpolate
from shrinkage.families import family_named

FAMILIES = ["gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie"]
VARIABLES = [Variable("a"), Variable("b"), Variable("shop", is_levels=True)]


def drawn(name, n, seed=0):
    """Rows whose linear predictor has a curve, a step, a pair and a large factor."""
    rng = np.random.default_rng(seed)
    a, b, shop = rng.uniform(-2, 2, n), rng.uniform(-2, 2, n).round(1), rng.integers(90, size=n)
    eta = 0.5 * (np.sin(2 * a) + (b > 0.5) + a * b / 2 + np.cos(shop))
    mean, chances = np.exp(eta), np.exp([eta, -eta, 0 * eta])
    y = {
        "gaussian": eta + rng.normal(0, 0.5, n),
        "binomial": rng.random(n) < mean**2 / (1 + mean**2),
        "multinomial": (rng.random(n) > np.cumsum(chances, 0) / chances.sum(0)).sum(0),
        "poisson": rng.poisson(3 * mean),
        "gamma": rng.gamma(4, mean),
        "tweedie": rng.gamma(rng.poisson(3 * mean**0.5), mean**0.5),
    }[name]
    b[::10] = np.nan
    columns = {"a": a, "b": b, "shop": shop.astype(float)}
    rows = Observations(columns, y.astype(float), rng.uniform(0.5, 2, n), np.zeros(n))
    return rows, Specification(VARIABLES, family_named(name, n_classes=3))


def design_of(equation):
    """Dense, from the definition of a hat function."""

    def hats(grid):
        return np.maximum(1 - abs(grid.positions[:, None] - np.arange(grid.size)), 0)

    blocks = []
    for basis in equation.smooth.bases:
        sides = zip(basis.grids, basis.factors, strict=True)
        blocks.append(np.prod([hats(grid) @ own.T for grid, own in sides], axis=0))
    for detail in equation.details:
        first, *second = map(hats, detail.grids)
        both = first[:, :, None] * (second[0][:, None] if second else 1)
        blocks.append(both.reshape(len(first), -1))
    return np.column_stack([np.ones(len(blocks[0])), *blocks])


def penalties_of(equation):
    return np.concatenate([block.penalties for block in (equation.smooth, *equation.details)])


def test_sweeps_reach_the_ridge_solution_at_their_penalties(monkeypatch):
    rows, specification = drawn("gaussian", 1500)
    fit = backfit(rows, specification, Scratch())
    monkeypatch.setattr(backfitting, "_SETTLED", 1e-14)
    fit._sweep(300, learns=False)
    [equation] = fit.equations
    assert equation.details
    X, weights = design_of(equation), fit.weights
    hessian = X.T * weights @ X + np.diag(penalties_of(equation))
    assert_allclose(fit.eta[0], X @ np.linalg.solve(hessian, X.T @ (weights * fit.y)), atol=1e-4)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_lookups_give_the_fit_and_the_terms_are_found(name):
    rows, specification = drawn(name, 4000)
    fit = backfit(rows, specification, Scratch())
    function = lookups_of(fit)
    assert {term.name for term in function.terms} == {"a", "b", "shop", "a × b"}
    origin, unit = fit.loss.linear_scale
    expected = specification.family.mean(origin + unit * fit.eta.T.squeeze())
    found = specification.family.mean(function.linear(rows.columns, 4000))
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    for term, values in zip(function.terms, function.contributions(rows.columns), strict=True):
        assert_allclose(np.average(values, 0, rows.weights), 0, atol=1e-6)
        spread = np.average(values**2, 0, rows.weights).mean()
        assert term.importance == pytest.approx(np.sqrt(spread), rel=1e-4)


@pytest.mark.parametrize("name", FAMILIES)
def test_polishing_comes_near_a_fit_to_all_the_rows(name):
    rows, specification = drawn(name, 8000)
    test = drawn(name, 8000, seed=1)[0]

    def loss(function):
        return specification.family.deviance(test.y, function.linear(test.columns, 8000)).mean()

    sampled = backfit(rows[np.arange(2000)], specification, Scratch())
    polishing = Polishing(sampled, lookups_of(sampled), 4.0)
    before = loss(polishing.result())
    for _ in range(6):
        polishing.advance(polishing.trial().residual_sums(rows))
    whole = loss(lookups_of(backfit(rows, specification, Scratch())))
    assert loss(polishing.result()) < (before + whole) / 2 < before


def test_bands_cover_the_true_curve():
    covered = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-3, 3, 400)
        rows = Observations({"x": x}, np.sin(x) + rng.normal(size=400), np.ones(400), np.zeros(400))
        [term] = lookups_of(backfit(rows, Specification([Variable("x")]), Scratch())).terms
        errors = term.values[:-1] - (np.sin(term.axes[0].knots) - np.sin(x).mean())
        covered.append(abs(errors) < 1.645 * np.array(term.std_errors[:-1]))
    assert 0.83 < np.concatenate(covered).mean() < 0.98


def test_interpolation_is_bilinear():
    rng = np.random.default_rng(0)
    table, points = rng.normal(size=(4, 5, 3)), rng.uniform(0, [3, 4], (50, 2))
    points[0] = 3, 4
    expected = RegularGridInterpolator((range(4), range(5)), table)(points)
    assert_allclose(interpolate(table, list(points.T)), expected)


def test_the_parts_of_a_date():
    rng, epoch = np.random.default_rng(0), datetime.datetime(1970, 1, 1)
    minutes = rng.integers(-(10**8), 10**8, 500).tolist()
    times = [epoch + datetime.timedelta(minutes=count) for count in minutes]
    expected = {
        "weekday": [time.weekday() for time in times],
        "season": [time.replace(year=2000).timetuple().tm_yday for time in times],
        "hour": [time.hour + time.minute / 60 for time in times],
    }
    for part, values in expected.items():
        assert_allclose(date_part(np.append(minutes, np.nan) / 1440, part), [*values, np.nan])
