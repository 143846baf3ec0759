"""Independent fits on a Ray cluster, against the same on one machine."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.cli.options import OutputFormat, OutputOptions
from cptm_rs.cli.printing import print_result

SHORT_FIT = {"max_iter": 20}


def assert_results_equal(local, remote):
    assert local.sentence == remote.sentence
    assert local.tables.keys() == remote.tables.keys()
    for name, table in local.tables.items():
        assert_frame_equal(table, remote[name], check_exact=True)


def test_select_k_on_cluster_equals_local(sample_corpus, ray_address):
    options = {"model": cptm.LDA(**SHORT_FIT), "stability": 2}
    assert_results_equal(
        validation.select_k(sample_corpus, [2, 5], **options),
        validation.select_k(sample_corpus, [2, 5], ray=ray_address, **options),
    )


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.MultinomialMixture])
def test_stability_on_cluster_equals_local(model_class, sample_corpus, ray_address):
    options = {"features": [{}, {"chunks": "nouns"}], "n_repeats": 2}
    assert_results_equal(
        validation.stability(model_class(4, **SHORT_FIT), sample_corpus, **options),
        validation.stability(
            model_class(4, **SHORT_FIT), sample_corpus, ray=ray_address, **options
        ),
    )


def test_validation_fit_on_cluster_equals_local(sample_model, sample_corpus, ray_address):
    assert_results_equal(
        validation.fit(sample_model, sample_corpus),
        validation.fit(sample_model, sample_corpus, ray=ray_address),
    )


def test_runs_with_keywords_on_cluster_equal_local(sample_corpus, ray_address):
    model = cptm.CPT(4, n_runs=2, keywords={"Health": "nurse"}, **SHORT_FIT)
    expected = model.fit(sample_corpus).topics()
    assert model.fit(sample_corpus, ray=ray_address).topics().equals(expected)


def test_fit_many_reads_stop_words_file_on_driver(
    sample_corpus, ray_address, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stop.txt").write_text("hospital")
    models = [
        cptm.CPT(4, random_state=seed, stop_words="stop.txt", **SHORT_FIT) for seed in range(3)
    ]
    for model, remote in zip(
        models, cptm.fit_many(models, sample_corpus, ray=ray_address), strict=True
    ):
        assert not hasattr(model, "fitted_")
        model.fit(sample_corpus)
        assert "hospital" not in remote.vocabulary_
        assert np.array_equal(model.doc_topic_, remote.doc_topic_)
        assert np.array_equal(model.opinion_word("Greens"), remote.opinion_word("Greens"))


class PickleCountingArray(np.ndarray):
    pickle_count = 0

    def __reduce_ex__(self, protocol):
        PickleCountingArray.pickle_count += 1
        return np.asarray(self).__reduce_ex__(protocol)


def test_fit_many_pickles_corpus_once(ray_address):
    counts = np.random.default_rng(0).poisson(1, (30, 20)).view(PickleCountingArray)
    models = cptm.fit_many([cptm.LDA(k, **SHORT_FIT) for k in (2, 3, 4)], counts, ray=ray_address)
    assert [model.n_components_ for model in models] == [2, 3, 4]
    assert PickleCountingArray.pickle_count == 1


def test_fit_many_raises_worker_error_unchanged(sample_corpus, ray_address):
    messages = []
    for ray in (None, ray_address):
        with pytest.raises(cptm.InputError, match="is empty") as caught:
            cptm.fit_many([cptm.LDA(2, min_count=10**6)], sample_corpus, ray=ray)
        messages.append((type(caught.value), str(caught.value)))
    assert messages[0] == messages[1]


def run_command(*arguments):
    command_line = [sys.executable, "-m", "cptm_rs", *map(str, arguments)]
    return subprocess.run(command_line, capture_output=True, text=True, check=False)


def test_select_k_command_on_cluster_prints_local_output(sample_csv, ray_address):
    arguments = ["select-k", sample_csv, "-k", "2,5", "--iterations", 20, "--format", "csv"]
    local, remote = run_command(*arguments), run_command(*arguments, "--ray", ray_address)
    assert remote.returncode == 0, remote.stderr
    assert remote.stdout == local.stdout


@pytest.mark.parametrize("check", ["fit", "stability"])
def test_validate_commands_forward_ray_address(check, sample_model_file, sample_corpus, tmp_path):
    sample_corpus.save(prepared := tmp_path / "corpus")
    result = run_command("validate", check, sample_model_file, prepared, "--ray", "no-port")
    assert result.stderr.splitlines()[-1].startswith("Error: ray (--ray) must be")


def test_print_result_redirects_ray_output_to_stderr(capsys):
    def print_and_return_table():
        print("(raylet) A node has been marked dead.")
        return pl.DataFrame({"k": [2]})

    print_result(OutputOptions(format=OutputFormat.csv), [], print_and_return_table)
    assert capsys.readouterr() == ("k\n2\n", "(raylet) A node has been marked dead.\n")
