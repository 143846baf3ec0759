"""The NLeSC/cptm export."""

import numpy as np
import pandas as pd

import cptm_rs as cptm


def test_export_nlesc_files_equal_model_distributions(labeled_model, tmp_path):
    cptm.export(labeled_model, tmp_path, "nlesc")
    tables = {path.stem: pd.read_csv(path, index_col=0) for path in tmp_path.glob("[!.]*")}
    assert set(tables) == {
        "topics_3",
        "theta_3",
        *(f"opinions_{stem}_3" for stem in ("A-x", "a-x+", "..-B", "C")),
    }
    assert tables["topics_3"].index.tolist() == labeled_model.vocabulary_
    np.testing.assert_allclose(tables["topics_3"].T, labeled_model.topic_word_)
    np.testing.assert_allclose(tables["theta_3"], labeled_model.doc_topic_)
    np.testing.assert_allclose(tables["opinions_a-x+_3"].T, labeled_model.opinion_word("a:x"))


def test_export_nlesc_header_matches_original_implementation(data, labeled_model, tmp_path):
    cptm.export(labeled_model, tmp_path, "nlesc")
    original = pd.read_csv(data / "formats/cptm_original/topics_20.csv")
    assert pd.read_csv(tmp_path / "topics_3.csv").columns.equals(original.columns[:4])
