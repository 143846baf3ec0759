"""The pyLDAvis export."""

import json

import polars as pl
import pytest

import cptm_rs as cptm


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", ["python", "json"])
def test_pyldavis_page_shows_each_word_under_its_topics_number(labeled_model, tmp_path, source):
    import pyLDAvis

    inputs = cptm.pyldavis_inputs(labeled_model)
    if source == "json":
        cptm.export(labeled_model, tmp_path / "vis.json")
        inputs = json.loads((tmp_path / "vis.json").read_text())
    page = json.loads(pyLDAvis.prepare(**inputs, n_jobs=1, R=5, lambda_step=0.5).to_json())
    circles, tokens = page["mdsDat"]["topics"], pl.DataFrame(page["token.table"])
    for topic, words in labeled_model.topics(1).select("topic", "words").rows():
        hovered = tokens.filter(Term=words[0]).sort("Freq")["Topic"][-1]
        # The page's script enlarges the circle at index `Topic - 1`.
        assert hovered >= 1
        assert circles[hovered - 1] == (topic or 3)
