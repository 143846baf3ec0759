import numpy as np
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from cptm_rs.models import replication
from cptm_rs.models.replication import derive_seeds, score_replication
from cptm_rs.models.settings import Settings
from tests.support.synthetic import make_synthetic_corpus


@pytest.fixture(scope="module")
def corpus():
    return make_synthetic_corpus(0, n_parties=3, n_topics=6, smallest=80, largest=100).corpus


def test_score_replication_equals_cosine_of_pearson_residuals():
    first = np.array([[9, 1, 0], [7, 0, 1], [0, 8, 2], [1, 5, 4], [2, 0, 9]], float)
    second = np.array([[0, 8, 2], [1, 7, 0], [3, 0, 7], [3, 2, 5], [11, 0, 0]], float)

    def compute_profiles(counts):
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        residuals = (counts - expected) / np.sqrt(expected)
        return residuals / np.linalg.norm(residuals, axis=0)

    cosines = (compute_profiles(first) * compute_profiles(second)[:, [1, 2, 0]]).sum(axis=0)
    scores = score_replication([csr_array(first), csr_array(second)])
    np.testing.assert_allclose(scores, [cosines, cosines[[2, 0, 1]]])


def test_replication_is_high_for_planted_topics_and_low_without_structure(corpus):
    planted = cptm.LDA(6, max_iter=30, n_runs=3).fit(corpus)
    weights = 1 / np.arange(1, 401)
    counts = np.random.default_rng(0).multinomial(40, weights / weights.sum(), 400)
    placebo = cptm.LDA(6, max_iter=30, n_runs=3).fit(counts)
    assert planted.topics()["replication"].min() > 0.95
    assert placebo.topics()["replication"].mean() < 0.5


@pytest.mark.parametrize("retained_tokens", [0, 10**7])
def test_fit_keeps_most_central_run_on_any_number_of_threads(corpus, retained_tokens, monkeypatch):
    monkeypatch.setattr(replication, "_MAX_RETAINED_TOKENS", retained_tokens)
    singles = [cptm.CPT(9, max_iter=5, random_state=s).fit(corpus) for s in derive_seeds(3, 4)]
    scores = score_replication([single.fitted_.word_topics for single in singles])
    best = scores.mean(axis=1).argmax()
    model = cptm.CPT(9, max_iter=5, random_state=3, n_runs=4, n_jobs=1).fit(corpus)
    assert model.fitted_.digest == singles[best].fitted_.digest
    assert model.topics()["replication"].to_list() == scores[best].tolist()
    assert singles[0].topics()["replication"].is_null().all()
    merged_score = model.merge_topics([0, 1]).topics()["replication"][0]
    assert min(scores[best, :2]) <= merged_score <= max(scores[best, :2])


def test_derive_seeds_shares_no_run_between_seeds():
    assert len({seed for first in range(20) for seed in derive_seeds(first, 5)}) == 100


@pytest.mark.parametrize(("token_count", "expected"), [(10**5, 5), (10**5 + 1, 3), (2 * 10**6, 1)])
def test_automatic_run_count_falls_with_corpus_size(token_count, expected):
    settings = Settings(n_runs="auto")
    config = settings.build_sampler_config(token_count)
    assert settings.resolve_run_count(token_count, config) == expected


@pytest.mark.parametrize(
    ("options", "expected"), [([], 5), (["--runs", "2"], 2), (["--preset", "paper"], 1)]
)
def test_fit_command_stores_settings_that_repeat_the_fit(corpus, options, expected, tmp_path):
    corpus.save(source := tmp_path / "speeches.corpus")
    arguments = ["fit", str(source), "-k", "3", "--iterations", "3", "-o", str(tmp_path / "model")]
    CliRunner().invoke(
        app, [*arguments, "--drop-frequent", "0", "--drop-widespread", "0", *options]
    )
    model = cptm.load(tmp_path / "model")
    assert (model.n_runs, model.random_state) == (expected, 0)
    assert model.topics().equals(cptm.CPT(**model.get_params()).fit(corpus).topics())


@pytest.mark.parametrize("run_count", [0, 101, 2.5, "all"])
def test_invalid_run_count_is_rejected(run_count):
    with pytest.raises(cptm.SettingError, match=r"n_runs \(--runs\) must be"):
        cptm.LDA(n_runs=run_count).validate()
