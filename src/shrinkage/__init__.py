"""Readable models that do not overfit, for numbers, classes and counts.

`compare` and `fit` go from a raw table to a model. The estimators, such as `LassoCV` and
`LogisticRegression`, take arrays as scikit-learn's do.

The public names are listed in `__init__.pyi` and load on first use, so that the command starts
quickly and each front imports only what it needs.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
