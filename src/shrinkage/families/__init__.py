"""The losses that a model can be fitted by. Only NumPy is imported, so predicting stays quick."""

from numbers import Real

from shrinkage.errors import InputError
from shrinkage.families.base import Family
from shrinkage.families.binomial import Binomial
from shrinkage.families.gamma import Gamma
from shrinkage.families.gaussian import Gaussian
from shrinkage.families.multinomial import Multinomial
from shrinkage.families.poisson import Poisson
from shrinkage.families.tweedie import Tweedie

FAMILIES: dict[str, type[Family]] = {
    kind.name: kind for kind in (Gaussian, Binomial, Multinomial, Poisson, Gamma, Tweedie)
}
GAUSSIAN = Gaussian()


def family_named(name: str, power: float | None = None, n_classes: int = 0) -> Family:
    """The family of this name. `power` is Tweedie's, and `n_classes` the multinomial's."""
    if not isinstance(name, str) or name not in FAMILIES:
        raise InputError(f"family is {name!r}; pass one of {', '.join(map(repr, FAMILIES))}.")
    if power is None:
        return Multinomial(n_classes) if name == Multinomial.name else FAMILIES[name]()
    if name != Tweedie.name:
        raise InputError(f"power is {power!r}, but only the family 'tweedie' has one. Omit it.")
    if not isinstance(power, Real) or not (-1e3 < power <= 0 or 1 <= power < 1e3):
        raise InputError(
            f"power is {power!r}, for which there is no Tweedie distribution. Pass a number "
            "between 1 and 2 for amounts that can be zero, or one of at least 2 for positive ones."
        )
    return Poisson() if power == 1 else Gamma() if power == 2 else Tweedie(float(power))
