"""Each test that takes `cupy` runs on the stand-in, and on a real GPU if there is one."""

import gc
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import shrinkage
from shrinkage.errors import InputError, LimitError
from tests.sources import stand_in
from tests.sources.samples import ESTIMATORS, arrays, assert_same_estimator, estimator


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimators_agree_with_the_cpu(cupy, route, name):
    X, y, weights = arrays()
    expected, on_card = estimator(name).fit(X, y, weights), cupy.asarray(X)
    found = estimator(name).fit(on_card, cupy.asarray(y), cupy.asarray(weights))
    assert_same_estimator(found, expected)
    assert_same_estimator(estimator(name, device="cuda").fit(X, y, weights), expected)
    assert_allclose(found.predict(on_card), expected.predict(X), rtol=1e-8)
    assert_array_equal(cupy.asnumpy(on_card), X)


def test_a_wide_float32_path_agrees(cupy):
    X, y, _ = arrays(30, 600)
    X = X.astype(np.float32)
    expected = shrinkage.fit_path(X, y, alphas=15).coefs
    for data, device in (cupy.asarray(X), None), (X, "cuda"), (cupy.asarray(X), "cpu"):
        assert_allclose(
            shrinkage.fit_path(data, y, alphas=15, device=device).coefs, expected, 0, 1e-9
        )


def test_tensors_and_groups_come_by_dlpack(fake_cupy):
    X, y, _ = arrays()
    groups = np.arange(len(y)) % 9
    found = estimator("LassoCV").fit(*map(stand_in.Tensor, (X, y)), groups=stand_in.Tensor(groups))
    assert_same_estimator(found, estimator("LassoCV").fit(X, y, groups=groups))


def test_every_method_takes_arrays_on_the_card(cupy):
    X, y, weights = host = arrays()
    card, groups = [cupy.asarray(a) for a in host], np.arange(len(y)) % 9
    for make in shrinkage.RidgeCV, lambda: shrinkage.RidgeCV([0.1, 9], cv=3, scoring="r2"):
        found, expected = make().fit(*card, cupy.asarray(groups)), make().fit(*host, groups)
        assert_allclose(found.score(*card), expected.score(*host))
        assert_allclose(found.path_.predict(card[0]), expected.path_.predict(X))
    for found, expected in zip(
        *(shrinkage.PLSRegression().fit_transform(*data[:2]) for data in (card, host)), strict=True
    ):
        assert_allclose(found, expected, atol=1e-9)
    found, expected = (
        shrinkage.split_inference(shrinkage.Lasso(0.1), *data[:2], groups=labels).p_values
        for data, labels in ((card, cupy.asarray(groups)), (host, groups))
    )
    assert_allclose(found, expected)
    factors = cupy.asarray(weights[: X.shape[1]])
    assert shrinkage.Lasso(0.01, penalty_factor=factors).fit(*card).coef_.any()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_fitted_model_lets_x_be_freed(cupy, route, name):
    X, y, _ = arrays()
    on_card = cupy.asarray(X)
    model, watch = estimator(name).fit(on_card, y), weakref.ref(on_card)
    del on_card
    gc.collect()
    assert watch() is None
    assert_allclose(model.predict(X), estimator(name).fit(X, y).predict(X), rtol=1e-8)


def test_a_path_without_its_rows_is_right_or_refuses(cupy, route):
    X, y, _ = arrays()
    path = shrinkage.fit_path(cupy.asarray(X), y, alphas=3)
    gc.collect()
    if route == "full":
        assert_allclose(path.at(0.1).coefs, shrinkage.fit_path(X, y, alphas=[0.1]).coefs, 0, 1e-9)
    else:
        with pytest.raises(InputError, match="freed from the GPU"):
            path.at(0.1)


def test_a_pytorch_tensor_is_accepted(real_cupy):
    torch = pytest.importorskip("torch")
    X, y, _ = arrays()
    found = estimator("Lasso").fit(torch.tensor(X, device="cuda", requires_grad=True), y)
    assert_same_estimator(found, estimator("Lasso").fit(X, y))


def test_bad_values_are_named(cupy):
    X, y, _ = arrays()
    model = estimator("Ridge").fit(X, y)
    X[100, 4] = np.inf
    with pytest.raises(InputError, match="column 4"):
        estimator("Ridge").fit(cupy.asarray(X), y)
    with pytest.raises(InputError, match=r"column 4 .* row 100"):
        model.predict(cupy.asarray(X))
    with pytest.raises(InputError, match="X has shape"):
        model.fit(cupy.asarray(y), y)


def test_an_absent_gpu_is_explained(fake_cupy, monkeypatch):
    def no_device():
        raise RuntimeError("cudaErrorNoDevice")

    X, y, _ = arrays()
    with pytest.raises(InputError, match="X is sparse"):
        shrinkage.fit_path(sparse.csr_array(X), y, device="cuda")
    with pytest.raises(InputError, match="device is 'tpu'"):
        shrinkage.fit_path(X, y, device="tpu")
    fake_cupy.cuda.runtime.getDeviceCount = no_device
    with pytest.raises(InputError, match=r"No CUDA GPU .*cudaErrorNoDevice"):
        shrinkage.fit_path(X, y, device="cuda")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match=r"pip install cupy"):
        shrinkage.fit_path(X, y, device="cuda")


def test_running_out_of_memory_is_explained(fake_cupy):
    def full(shape):
        raise stand_in.OutOfMemoryError("allocating 1,024 bytes")

    fake_cupy.empty = full
    with pytest.raises(LimitError, match=r"GPU ran out of memory .*1,024 bytes"):
        estimator("Ridge", device="cuda").fit(*arrays())


def test_the_stand_in_catches_a_missing_transfer(fake_cupy):
    host = np.ones((2, 2))
    device = fake_cupy.asarray(host)
    for mistake in (
        lambda: device @ host,
        lambda: host @ device,
        lambda: np.asarray(device),
        lambda: np.concatenate([device, host]),
        lambda: device.__setitem__(0, host[0]),
    ):
        with pytest.raises(TypeError):
            mistake()
