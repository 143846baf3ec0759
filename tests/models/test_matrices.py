import pytest

import cptm_rs as cptm


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 2], [0, -3]], "row 1, column 1 holds -3"),
        ([[0, 0]], "vocabulary is empty"),
        ([[3e9]], "the limit is"),
        (["some text"], "Expected a Corpus or a matrix"),
    ],
)
def test_fit_rejects_invalid_matrix(matrix, message):
    with pytest.raises(cptm.InputError, match=message):
        cptm.LDA(2).fit(matrix)
