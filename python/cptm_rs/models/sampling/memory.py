"""Rejection, before sampling, of a fit that would exceed the available memory."""

import sys

from cptm_rs import _native
from cptm_rs.errors import TooLargeError
from cptm_rs.models.sampling.sampler_input import SamplerInput

_DENSE_COPIES = 4
"""The peak number of dense opinion tables (by topic and perspective) in `learn_shrinkage`."""
_MAX_SCORING_BYTES = 50_000_000
"""The memory for scoring held-out words, whose number `learn_shrinkage` bounds."""


def estimate_opinion_bytes(sampler_input: SamplerInput) -> int:
    """Return the bytes that learning the shrinkage takes after sampling, on the driver machine."""
    if sampler_input.opinion_words is None or sampler_input.held_out is None:
        return 0
    row_count = sampler_input.sampler_config.n_topics + int(sampler_input.perspectives.max()) + 1
    scoring_bytes = min(_MAX_SCORING_BYTES, 100 * sampler_input.opinion_words.nnz)
    return int(8 * _DENSE_COPIES * row_count * sampler_input.opinion_words.shape[1] + scoring_bytes)


def check_memory(required_bytes: int, machine: str = "this machine") -> None:
    """Raise `TooLargeError` if `required_bytes` exceeds the available memory."""
    if required_bytes > (available := get_available_bytes()):
        raise TooLargeError(
            f"This fit needs about {required_bytes / 1e9:,.2f} GB more memory on {machine}, which "
            f"has {available / 1e9:,.2f} GB available. Use fewer topics (-k), fewer words "
            "(--min-count), fewer documents (--merge-by, --since), or more machines (--ray)."
        )


def get_available_bytes() -> int:
    """Return the minimum of the bytes available to the system, the container and `ulimit -v`."""
    status = _native.get_memory_status()
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            return max(0, min(status.available_bytes, limit - status.mapped_bytes))
    return status.available_bytes
