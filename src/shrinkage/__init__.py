"""Linear regression that does not overfit.

The public names are listed in `__init__.pyi` and load on first use, so that the command starts
quickly and each front imports only what it needs.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
