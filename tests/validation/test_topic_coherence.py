import numpy as np
import pytest
from scipy.sparse import csr_array

import cptm_rs as cptm
from cptm_rs import validation
from tests.validation.inputs import make_corpus, make_topic_texts


@pytest.mark.parametrize("window", [2, 10, 0])
@pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")
def test_coherence_equals_tomotopy_on_the_same_windows(topic_model, window):
    import tomotopy
    from tomotopy.coherence import Coherence

    texts = [[*text, "unheard", *text[:3]] for text in make_topic_texts(5, n=60, length=2)[0]]
    actual = validation.coherence(topic_model, make_corpus(texts), n=4, window=window).table
    assert actual["absent"].sum() == 0
    size = window or 1000
    windows = [
        text[index : index + size]
        for text in texts
        for index in range(max(1, len(text) - size + 1))
    ]
    measures = {"npmi": (windows, "ONE_ONE", "NPMI"), "umass": (texts, "ONE_PRE", "LOGCOND")}
    for column, (documents, *measure) in measures.items():
        corpus = tomotopy.utils.Corpus()
        for document in documents:
            corpus.add_doc(document)
        peer = Coherence(corpus, ("DOCUMENT", *measure), targets=topic_model.vocabulary_)
        expected = [peer.get_score(words) for words in actual["words"].to_list()]
        assert actual[column].to_list() == pytest.approx(expected, abs=1e-6)


def test_coherence_matches_worked_example_with_absent_word():
    model = cptm.LDA(1).fit(make_corpus([list("aaabbc")]))
    row = validation.coherence(model, make_corpus([list("ab"), list("ax"), list("xy")])).table
    # a and b: log((1/3) / (2/3 * 1/3)) / log(3). Both pairs with c count as -1.
    assert row["npmi"][0] == pytest.approx((np.log(1.5) / np.log(3) - 2) / 3)
    assert row["umass"][0] == pytest.approx((np.log(1 / 2) + np.log(1.5e-12 * 3e-12)) / 3)
    assert row.select("absent", "exclusivity").row(0) == (1, 1)
    assert validation.coherence(model, make_corpus([["x"]])).table["npmi"][0] == -1


def test_coherence_exceeds_baseline_for_planted_topics_only(
    topic_model, noise_model, training_texts
):
    result, placebo = (
        validation.coherence(estimator, make_corpus(training_texts))
        for estimator in (topic_model, noise_model)
    )
    assert "together more" in result.sentence
    assert "not clearly" in placebo.sentence
    assert result.table["low"].min() > placebo.table["high"].max()
    assert result["summary"]["value"][3] > 0.95
    above = result.table["npmi"] > result.table["npmi"].mean()
    assert (result.table["quality"] == "high").to_list() == above.to_list()


def test_coherence_takes_merged_rows_and_matrices_as_documents(topic_model, training_texts):
    halves = [part for text in training_texts for part in (text[:9], text[9:])]
    rows = make_corpus(halves, speech=np.arange(len(halves)) // 2)
    merged = validation.coherence(topic_model, cptm.Corpus.read(rows, merge_by="speech")).table
    assert merged["npmi"].equals(
        validation.coherence(topic_model, make_corpus(training_texts)).table["npmi"]
    )

    matrix = csr_array(np.kron(np.eye(2), np.ones((20, 3))))
    fitted = cptm.LDA(2, doc_topic_prior=0.1).fit(matrix)
    assert validation.coherence(fitted, matrix, n=3).table["npmi"].to_list() == pytest.approx(
        [1, 1]
    )
