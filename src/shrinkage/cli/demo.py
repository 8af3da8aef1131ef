"""The demonstration's data."""

from typing import Any

INTRODUCTION = """\
442 diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004): which method best predicts
the disease's progression after a year, from ten measurements? For a table of your own, run
    shrinkage compare FILE --target COLUMN --save model.json"""


def diabetes() -> dict[str, Any]:
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    return dict(zip(data.feature_names, data.data.T.copy(), strict=True)) | {
        "progression": data.target
    }
