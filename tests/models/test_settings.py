import pytest

import cptm_rs as cptm


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "n_components .* from 1 to 10,000, not 0"),
        ({"n_components": 10_001}, "not 10001"),
        ({"n_components": 2.5}, "not 2.5"),
        ({"max_iter": -1}, "max_iter"),
        ({"max_iter": 5, "n_samples": 6}, "n_samples .* from 1 to 5"),
        ({"doc_topic_prior": 0}, "doc_topic_prior must be .*, not 0"),
        ({"topic_word_prior": 1e-30}, "topic_word_prior must be from"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"preset": "book"}, "preset must be one of paper"),
        ({"topic_tags": "NN"}, "topic_tags must be some of"),
        ({"opinion_tags": "NOUN"}, "NOUN is in both"),
        ({"min_count": -2}, "min_count .* not -2"),
    ],
)
def test_fit_rejects_invalid_parameter_with_its_value(sample_corpus, settings, message):
    with pytest.raises(cptm.SettingError, match=message):
        cptm.CPT(**settings).fit(sample_corpus)
