import numpy as np
import pytest

import cptm_rs as cptm
from cptm_rs.models.settings import Settings


def test_scvb_recovers_planted_topics_and_opinions(sample_corpus, topic_of, tmp_path):
    cptm.CPT(5, algorithm="scvb").fit(sample_corpus).save(tmp_path / "model")
    model = cptm.load(tmp_path / "model")
    health = topic_of(model, "hospital")
    planted = "ambulance clinic doctor hospital medicine nurse patient surgery treatment ward"
    assert " ".join(sorted(model.topics()["words"][health])) == planted
    opinions = dict(model.opinions(health, n=2).select("perspective", "words").rows())
    assert set(opinions["Market"]) == {"private", "efficient"}
    assert (model.algorithm, model.n_iter_) == ("scvb", 20)


def test_scvb_makes_exactly_max_iter_passes():
    counts = np.random.default_rng(0).poisson(0.5, (60, 30))
    model = cptm.LDA(4, algorithm="scvb", max_iter=13).fit(counts)
    assert model.trace_["sweep"].to_list() == [10, 13]
    np.testing.assert_allclose(model.fitted_.word_topics.sum(axis=1), counts.sum(0), rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "vb"}, "algorithm"),
        ({"algorithm": "scvb", "n_samples": 2}, "needs the algorithm 'gibbs'"),
    ],
)
def test_fit_rejects_invalid_algorithm_settings(settings, message):
    with pytest.raises(cptm.SettingError, match=message):
        cptm.LDA(2, **settings).fit([[1, 2], [3, 0]])


@pytest.mark.parametrize(
    ("settings", "n_tokens", "shape", "expected"),
    [
        ({}, 2_000_000, (20_000, 20_000), (24, 6, 12)),
        ({}, 50_000, (1000, 2000), (24, 93, 120)),
        ({"n_components": 300}, 600_000, (1000, 2000), (24, 12, 30)),
        ({"n_components": 1000}, 300_000, (1000, 2000), (8, 155, 200)),
        ({"max_iter": 1}, 50_000, (1000, 2000), (24, 1, 1)),
        ({"preset": "paper"}, 2_000_000, (20_000, 20_000), (0, 80, 200)),
        ({"n_components": 2000}, 2_000_000, (20_000, 20_000), (0, 155, 200)),
        ({"n_components": 1000}, 9_000_000, (1_000_000, 20_000), (0, 155, 200)),
    ],
)
def test_build_sampler_config_resolves_passes_and_sweeps(settings, n_tokens, shape, expected):
    config = Settings(**settings).build_sampler_config(n_tokens, shape)
    assert (config.n_passes, config.samples[0], config.samples[-1]) == expected


def test_fit_leaves_no_topic_empty_with_more_topics_than_long_documents():
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(5, 2005)
    # Each document has its own bursts of words, as a manifesto has.
    probabilities = rng.dirichlet(1500 * frequencies / frequencies.sum(), 20)
    model = cptm.LDA(40).fit(rng.multinomial(4000, probabilities))
    assert model.fitted_.word_topics.sum(axis=0).min() >= 1
