"""Cross-perspective topic models on a Rust core."""

import lazy_loader

from cptm_rs._utils import fork as _fork  # noqa: F401 (registers the hook that detects a fork)

# The stub lists the public names. They load on first use, so that `cptm-rs --help` starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
