"""Any edit to a model file, of any family or kind of term, gives a model or a clear error."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shrinkage import InputError, fit, load
from tests.workflow.houses import houses
from tests.workflow.test_model import JUNK, edited

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")


def sales():
    table = houses(400)
    table["sold"] = np.datetime64("2020-01-01") + np.arange(400) * 7 % 400
    table["price"] += table.area * (table.town == "York") + np.arange(400) * 7 % 400
    table["years"] = 1 + np.arange(400) % 3
    return table


KINDS = {
    "classes": (lambda t: np.where(t.price > t.price.median(), "high", "low"), "lasso", {}),
    "three classes": (
        lambda t: np.array(list("abc"))[t.price.rank().astype(int) // 134],
        "ridge",
        {},
    ),
    "counts": (lambda t: (t.price / 50).round().clip(0), "ols", {"exposure": "years"}),
    "amounts": (lambda t: t.price.abs(), "ridge", {"family": "tweedie", "power": 1.3}),
    "curves": (lambda t: t.price, "additive", {"pairs": ["area:town"]}),
    "curves of classes": (lambda t: np.where(t.price > t.price.median(), "a", "b"), "additive", {}),
}


@pytest.fixture(scope="module", params=KINDS)
def saved(request, tmp_path_factory):
    target, method, options = KINDS[request.param]
    path = tmp_path_factory.mktemp("models") / "m.json"
    fit(sales().assign(price=target), "price", method, folds=3, **options).save(path)
    return path, sales().head(9)


@settings(max_examples=120)
@given(place=st.integers(0, 10**6), junk=st.sampled_from(JUNK), remove=st.booleans())
def test_any_edit_gives_a_working_model_or_a_clear_error(saved, place, junk, remove):
    path, new = saved
    path.with_name("edited.json").write_text(edited(path, place, junk, remove))
    with contextlib.suppress(InputError):
        model = load(path.with_name("edited.json"))
        assert model.summary()
        assert len(model.predict(new)) == 9
        assert len(model.explain(new)) == 9 * np.size(model.intercept)
        assert len(model.predict(new, interval=0.9)) == 9
