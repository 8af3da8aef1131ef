import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shrinkage.errors import InputError
from shrinkage.tables import HELD_OUT, Encoder, Options, profile_table
from tests.tables.samples import Chunked


def labels(columns, count=10, seed=0, test_size=0.0, chunk=10**9, **options):
    table = Chunked(columns, chunk)
    profile = profile_table(table, Options("y", **options))
    folds = profile.folds(count, seed, test_size)
    batches = Encoder(profile.schema).batches(table)
    return np.concatenate([folds.assign(batch.keys, batch.times) for batch in batches])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(2, 80), st.integers(2, 12), st.integers(-5, 5))
def test_rows_with_a_target_are_split_evenly(rows, count, seed):
    sizes = np.bincount(labels({"y": [1.0, None] * rows}, count, seed))
    assert len(sizes) == min(rows, count)
    assert sizes.max() - sizes.min() <= 1


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=30), st.integers(2, 10))
def test_groups_stay_whole_and_no_fold_is_empty(sizes, count):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    folds = labels({"y": groups, "g": groups}, count, groups="g")
    assert len(set(zip(groups, folds, strict=True))) == len(sizes)
    assert set(folds) == set(range(min(count, len(sizes))))
    assert np.ptp(np.bincount(folds)) <= max(sizes)


def test_group_keys_ignore_spelling_and_storage_and_a_missing_group_stands_alone():
    numbers = [10**11 + row % 7 for row in range(28)] + [None] * 14
    spellings = [
        numbers,
        [n and float(n) for n in numbers],
        [f" 0{n}" if n else "NA" for n in numbers],
    ]
    first, *others = (labels({"y": range(42), "g": g}, 21, groups="g") for g in spellings)
    assert len(set(first)) == 21
    np.testing.assert_array_equal(others, [first, first])


@pytest.mark.parametrize("options", [{}, {"groups": "g"}, {"time": "g"}])
def test_past_the_sample_size_folds_are_balanced_and_ignore_chunking(options):
    rows = np.arange(160_000)
    table = {"y": rows % 5, "g": rows // 2}
    folds = labels(table, **options)
    np.testing.assert_array_equal(folds, labels(table, chunk=23_456, **options))
    np.testing.assert_allclose(np.bincount(folds), 16_000, rtol=0.04)


def test_the_seed_matters_and_a_test_share_is_set_aside():
    table = {"y": range(100)}
    assert (labels(table, seed=1) != labels(table, seed=2)).mean() > 0.7
    assert np.bincount(labels(table, 4, test_size=0.2) - HELD_OUT).tolist() == [20] * 5


def test_time_blocks_run_in_order_and_keep_ties_together():
    days = np.random.default_rng(0).integers(1, 29, 200)
    table = {"y": days, "t": [f"{day}/02/2020" for day in days]}
    folds = labels(table, 5, test_size=0.2, time="t")
    folds[folds == HELD_OUT] = 5
    assert all(days[folds == k].max() < days[folds == k + 1].min() for k in range(5))


def test_one_group_is_refused():
    with pytest.raises(InputError, match="at least 2 groups in 'g'"):
        labels({"y": [1, 2], "g": ["a", "A"]}, groups="g")
