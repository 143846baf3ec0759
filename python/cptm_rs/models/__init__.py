"""Settings, fitting, the fitted state, and inference on new documents."""

import lazy_loader

# The stub lists the names. They load on first use, so that a query command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
