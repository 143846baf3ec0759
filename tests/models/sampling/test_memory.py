import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

import cptm_rs as cptm
from cptm_rs.models.sampling import memory

OVERSIZED_FIT_SCRIPT = """
import resource, numpy as np, cptm_rs as cptm
from cptm_rs import _native
cptm.LDA(2, max_iter=1).fit(np.eye(2))
resource.setrlimit(resource.RLIMIT_AS, (_native.get_memory_status().mapped_bytes + 10**9, -1))
cptm.LDA(2, max_iter=1).fit(np.full((20, 10), 10**7))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_fit_rejects_two_billion_tokens_with_one_gigabyte_available():
    process = subprocess.run(
        [sys.executable, "-c", OVERSIZED_FIT_SCRIPT], capture_output=True, text=True
    )
    assert "TooLargeError: This fit needs about 10." in process.stderr
    assert "fewer topics" in process.stderr


def test_memory_estimate_grows_with_topic_count(monkeypatch):
    """Ten thousand words of 1,000 tokens each can fill 80 MB of rows, but not with two topics."""
    monkeypatch.setattr(memory, "get_available_bytes", lambda: 75_000_000)
    counts = csr_array(np.full((10, 10_000), 100))
    cptm.LDA(2, max_iter=1).fit(counts)
    with pytest.raises(cptm.TooLargeError, match=r"has 0\.07 GB"):
        cptm.LDA(1000, max_iter=1).fit(counts)
