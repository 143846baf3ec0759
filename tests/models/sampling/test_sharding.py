import logging

import numpy as np
import pytest

import cptm_rs as cptm
from tests.support import synthetic


@pytest.fixture(scope="module")
def corpus():
    return synthetic.make_synthetic_corpus(0, largest=1800).corpus


def serialize_model(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.CPT])
def test_sharded_fit_equals_local_fit(model_class, corpus, ray_address, tmp_path, monkeypatch):
    from cptm_rs.models.sampling.sampler_input import SamplerInput

    expected, build_shard, shares = (
        model_class(8, max_iter=60).fit(corpus),
        SamplerInput.build_shard,
        [],
    )

    def record_token_share(*arguments):
        shares.append((shard := build_shard(*arguments)).topic_words[1].sum() / shard.lengths.sum())
        return shard

    monkeypatch.setattr(SamplerInput, "build_shard", record_token_share)
    monkeypatch.setattr(SamplerInput, "digest", "")
    model = model_class(8, max_iter=60).fit(corpus, ray=ray_address)
    assert serialize_model(model, tmp_path / "a") == serialize_model(expected, tmp_path / "b")
    np.testing.assert_allclose(shares, [0.5, 0.5], atol=0.01)


def test_sharded_fit_after_worker_failure_equals_local_fit(
    corpus, ray_cluster, tmp_path, monkeypatch, caplog
):
    from cptm_rs.models.sampling import sharding

    advance, failure_sweeps = sharding.ShardedSampler.advance, [25]

    def advance_with_failure(sampler, seconds):
        if sampler.progress()[0] in failure_sweeps:
            failure_sweeps.clear()
            ray_cluster.kill_worker()
        advance(sampler, seconds)

    monkeypatch.setattr(sharding.ShardedSampler, "advance", advance_with_failure)
    try:
        with (
            caplog.at_level(logging.INFO, "cptm_rs"),
            cptm.Checkpoint(tmp_path / "state", every=0) as checkpoint,
        ):
            model = cptm.CPT(8, max_iter=60)
            model.fit(corpus, checkpoint=checkpoint, ray=ray_cluster.address)
    finally:
        ray_cluster.add_worker()
    assert "A worker was lost; resuming from sweep 1 of 60." in caplog.text
    expected = cptm.CPT(8, max_iter=60).fit(corpus)
    assert serialize_model(model, tmp_path / "a") == serialize_model(expected, tmp_path / "b")
