"""Each family against SciPy's densities, scikit-learn's deviances and numerical derivatives."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import log_loss, mean_tweedie_deviance

from shrinkage.errors import InputError
from shrinkage.families import FAMILIES, family_named

SINGLE = [("gaussian", None), ("binomial", None), ("poisson", None), ("gamma", None)]
SINGLE += [("tweedie", 1.1), ("tweedie", 1.8)]


def sample(name, n=60):
    rng = np.random.default_rng(0)
    y = {
        "gaussian": rng.normal(size=n),
        "binomial": rng.integers(0, 2, n),
        "multinomial": rng.integers(0, 3, n),
        "poisson": rng.poisson(2, n),
        "gamma": rng.gamma(2, size=n),
        "tweedie": rng.gamma(2, size=n) * rng.integers(0, 2, n),
    }[name]
    return y.astype(float), 1.5 * rng.normal(size=(n, 3) if name == "multinomial" else n)


@pytest.mark.parametrize(("name", "power"), SINGLE)
def test_derivatives(name, power):
    family, (y, eta), h = family_named(name, power), sample(name), 1e-5
    below, at, above = (family.expansion(y, eta + step) for step in (-h, 0, h))
    np.testing.assert_allclose(at.residual, (below.loss - above.loss) / 2 / h, 1e-6, 1e-8)
    second = (below.residual - above.residual) / 2 / h
    np.testing.assert_allclose(family.curvature(y, eta), second, 1e-6)
    np.testing.assert_allclose(at.decrement, at.residual**2 / second, 1e-6)
    np.testing.assert_allclose(family.information(eta), family.curvature(family.mean(eta), eta))
    np.testing.assert_allclose(family.link(family.mean(eta)), eta)


@pytest.mark.parametrize(("name", "power"), SINGLE)
@pytest.mark.parametrize("scale", [0.1, 0.9, 0.999])
def test_the_decrement_bounds_the_loss_term_of_the_gap(name, power, scale):
    family, (y, eta) = family_named(name, power), sample(name, 20)
    for own, at, (loss, residual, decrement) in zip(
        y, eta, zip(*family.expansion(y, eta), strict=True), strict=True
    ):
        tilted = optimize.minimize_scalar(
            lambda t, y, at, slope: family.expansion(y, at + t).loss + slope * t,
            args=(own, at, scale * residual),
            bounds=(-40, 40),
        )
        assert loss - tilted.fun <= (1 - scale) ** 2 * decrement + 1e-12


@pytest.mark.parametrize(
    ("name", "power"),
    [("gaussian", 0), ("poisson", 1), ("tweedie", 1.5), ("gamma", 2), ("gamma", 3)],
)
def test_deviance_of_amounts(name, power):
    family, (y, eta) = family_named("tweedie", power), sample(name)
    expected = mean_tweedie_deviance(y, np.exp(eta), power=power)
    assert family.deviance(y, eta).mean() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["binomial", "multinomial"])
def test_deviance_of_classes(name):
    family, (y, eta) = family_named(name, n_classes=3), sample(name)
    assert family.deviance(y, eta).mean() == pytest.approx(2 * log_loss(y, family.mean(eta)))
    assert np.isfinite(family.deviance(y, 1e4 * eta)).all()


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson", "gamma"])
def test_log_likelihood(name):
    family, (y, eta) = family_named(name), sample(name)
    mean, deviance = family.mean(eta), family.deviance(y, eta).sum()
    dispersion = deviance / len(y)
    expected = {
        "gaussian": lambda: stats.norm.logpdf(y, mean, dispersion**0.5),
        "binomial": lambda: stats.bernoulli.logpmf(y, mean),
        "poisson": lambda: stats.poisson.logpmf(y, mean),
        "gamma": lambda: stats.gamma.logpdf(y, 1 / dispersion, scale=mean * dispersion),
    }[name]().sum()
    found = family.log_likelihood(deviance, len(y)) + family.log_constant(y).sum()
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", list(FAMILIES)[1:])
def test_impossible_targets_are_refused(name):
    family = family_named(name, n_classes=3)
    family.check(sample(name)[0])
    with pytest.raises(InputError, match=f"holds -1, but the {name} family"):
        family.check(np.array([1.0, -1.0]))
    with pytest.raises(InputError, match="in the training rows"):
        family.check_mean(family.response(np.zeros(4)).mean(axis=0))


@pytest.mark.parametrize(("name", "power"), [("logit", None), ("tweedie", 0.5), ("poisson", 1.5)])
def test_bad_names_and_powers(name, power):
    with pytest.raises(InputError, match=" is "):
        family_named(name, power)
