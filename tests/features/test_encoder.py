"""The vocabularies and counts that the encoder produces."""

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm


def fit_model(texts, language="en", speakers=None, party="Left", **settings):
    frame = pl.DataFrame({"text": texts}).with_columns(party=pl.lit(party))
    if speakers:
        frame = frame.with_columns(speaker=pl.Series(speakers))
    corpus = cptm.Corpus.read(frame, perspective="party", language=language)
    return cptm.CPT(2, max_iter=1, **settings).fit(corpus)


def get_word_counts(model):
    totals = model.fitted_.word_topics.sum(axis=1).round()
    return dict(zip(model.vocabulary_, totals, strict=True))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The tax is not fair.", {"not fair"}),
        ("en", "The tax isn't very fair, but the law is fair.", {"not fair", "fair"}),
        ("en", "That is not a good idea.", {"not good"}),
        ("en", "The tax is not only unfair.", {"unfair"}),
        ("en", "The answer is no. Good schools matter.", {"good"}),
        ("nl", "De belasting is niet eerlijk.", {"niet eerlijk"}),
        ("nl", "Dat is geen goed idee.", {"geen goed"}),
    ],
)
def test_negated_adjective_is_a_separate_opinion_word(language, text, expected):
    assert set(fit_model([text], language).opinion_vocabulary_) == expected


def test_negation_false_counts_the_plain_adjective():
    assert fit_model(["The tax is not fair."], negation=False).opinion_vocabulary_ == ["fair"]


def test_name_filter_drops_speakers_and_parties_but_keeps_locations():
    texts = [
        "I agree with Lord Tebworth that Ukraine needs a strong army.",
        "Baroness Scotland praised the Harbour Party, and Tebworth did too.",
        "In Scotland the harbour is busy, and the NHS in Scotland is slow.",
    ]
    speakers = ["Lord Tebworth", "Baroness Scotland of Asthal", "Lord Tebworth"]
    options = {"speakers": speakers, "party": "Harbour Party"}
    assert get_word_counts(fit_model(texts, **options)) == {
        "Scotland": 2,
        "Ukraine": 1,
        "NHS": 1,
        "army": 1,
        "harbour": 1,
    }
    assert get_word_counts(fit_model(texts, **options, drop_names=False))["Tebworth"] == 2


def test_name_filter_drops_the_expansion_of_a_party_abbreviation():
    party_text = "The Friends of the Harbour love the sea. The Customs Union helps."
    other_text = "Our friends need a harbour. The Customs Union fails."
    rows = {
        "text": [party_text, party_text, other_text, other_text] * 3,
        "party": ["FotH", "FotH", "CU", "Lab"] * 3,
    }
    corpus = cptm.Corpus.read(pl.DataFrame(rows), perspective="party", language="en")
    word_counts = get_word_counts(cptm.LDA(1, max_iter=1, min_count=1).fit(corpus))
    # All say "Customs Union" alike, so that is not what CU stands for.
    assert word_counts == {"Customs Union": 12, "sea": 6, "friend": 6, "harbour": 6}


def test_vocabulary_merges_case_variants_and_inflections():
    text = "The Government is big. Many governments fail. A government falls."
    assert get_word_counts(fit_model([text])) == {"government": 3}


def test_tags_and_stop_words_determine_the_vocabularies(tmp_path):
    texts = ["The children quickly built good schools in France."]
    model = fit_model(texts, topic_tags="noun", opinion_tags=["VERB", "ADV"])
    assert (model.vocabulary_, model.opinion_vocabulary_) == (
        ["child", "school"],
        ["build", "quickly"],
    )
    (tmp_path / "stop.txt").write_text("Children\r\nfrance\r\n", encoding="utf-8-sig")
    assert fit_model(texts, stop_words=tmp_path / "stop.txt").vocabulary_ == ["school"]


def test_frequency_filters_drop_the_expected_words():
    corpus = cptm.Corpus.from_tokens([["often"] * 9 + ["wide", "b"], ["wide", "b"], ["wide", "c"]])

    def fit_vocabulary(**settings):
        return cptm.LDA(1, max_iter=1, **settings).fit(corpus).vocabulary_

    assert fit_vocabulary() == ["often", "wide", "b", "c"]
    assert fit_vocabulary(min_count=3) == ["often", "wide"]
    assert fit_vocabulary(drop_frequent=1) == ["wide", "b", "c"]
    assert fit_vocabulary(drop_widespread=1) == ["often", "b", "c"]
    with pytest.raises(cptm.InputError, match=r"vocabulary of topic words is empty.*min_count"):
        fit_vocabulary(min_count=10)


def test_boilerplate_filter_keeps_a_widespread_subject():
    random = np.random.default_rng(0)
    rare = [
        f"word{a}{b}" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"
    ]
    texts = [
        " ".join(
            ["chairman"] * random.poisson(0.7)
            + ["health"] * 5 * (n % 4 == 0)
            + [*random.choice(rare, 30)]
        )
        for n in range(300)
    ]
    corpus = cptm.Corpus.read(pl.DataFrame({"text": texts}), tagger="none")
    vocabulary = cptm.LDA(2, max_iter=1).fit(corpus).vocabulary_
    assert "health" in vocabulary
    assert "chairman" not in vocabulary


def fit_debate_vocabulary(tmp_path, make_sentences, n_rows, repeats_per_row, **read_options):
    """Return both vocabularies of rows that mix word/TAG sentences with rare words."""
    random = np.random.default_rng(0)
    lines = []
    for row in range(n_rows):
        lines += [f"# newdoc id = {row}", f"# party = {row % 2}", f"# day = {row // 40}"]
        for _ in range(repeats_per_row):
            a, b, c = random.integers(1500, size=3)
            filler = f"some/DET x{a}/ADJ y{b}/NOUN and/CCONJ y{c}/NOUN"
            for sentence in [filler, *make_sentences(row, random)]:
                for token_id, token in enumerate(sentence.split(), 1):
                    word, tag = token.split("/")
                    lines.append("\t".join([str(token_id), word, word, tag, *"______"]))
                lines.append("")
    (path := tmp_path / "debate.conllu").write_text("\n".join(lines) + "\n")
    corpus = cptm.Corpus.read(path, perspective="party", **read_options)
    model = cptm.CPT(2, max_iter=1, min_count=1).fit(corpus)
    return {*model.vocabulary_, *model.opinion_vocabulary_}


def test_boilerplate_filter_drops_unlisted_forms_of_address(tmp_path):
    def make_sentences(row, random):
        return [
            [
                "my/PRON esteemed/ADJ Comrade/PROPN spoke/VERB",
                "the/DET esteemed/ADJ and/CCONJ valiant/ADJ Delegate/PROPN spoke/VERB",
                "the/DET esteemed/ADJ Delegate/PROPN spoke/VERB",
                "your/PRON Excellencies/PROPN know/VERB",
                f"ask/VERB Deputy/PROPN Name{random.integers(50)}/PROPN",
                "in/ADP northern/ADJ Ruritania/PROPN",
                "my/PRON husband/NOUN fears/VERB climate/NOUN change/NOUN",
                "in/ADP New/ADJ Zembla/PROPN",
                "its/PRON former/ADJ Soviet/PROPN ally/NOUN",
            ][row % 9]
        ]

    words = fit_debate_vocabulary(tmp_path, make_sentences, 240, 1)
    assert not words & {"esteemed", "valiant", "Comrade", "Delegate", "Excellencies", "Deputy"}
    assert words >= {"northern", "Ruritania", "husband", "climate", "change", "Zembla"}
    assert words >= {"former", "Soviet", "ally"}


def test_boilerplate_filter_keeps_the_first_word_of_location_names(tmp_path):
    def make_sentences(row, random):
        name = f"Name{random.integers(50)}/PROPN"
        return [f"at/ADP Fort/PROPN {name}", f"with/ADP Deputy/PROPN {name}"]

    words = fit_debate_vocabulary(tmp_path, make_sentences, 240, 1)
    assert "Fort" in words
    assert "Deputy" not in words


def test_boilerplate_filter_keeps_a_noun_after_a_non_bursty_adjective(tmp_path):
    def make_sentences(row, random):
        background = [f"high/ADJ thing{random.integers(500)}/NOUN"] * (random.random() < 0.9)
        return background + ["high/ADJ school/NOUN"] * (row % 8 == 0)

    assert "school" in fit_debate_vocabulary(tmp_path, make_sentences, 240, 12)


def test_boilerplate_filter_ignores_capitalization_if_all_nouns_have_it(tmp_path):
    def make_sentences(row, random):
        return ["unsere/PRON Steuer/NOUN"] * 3 * (row % 4 == 0) + [
            f"das/DET Haus{random.integers(900)}/NOUN" for _ in range(3)
        ]

    assert "Steuer" in fit_debate_vocabulary(tmp_path, make_sentences, 240, 1)


def test_boilerplate_filter_applies_to_merged_rows(tmp_path):
    def make_sentences(row, random):
        return ["chairman/NOUN"] * (random.random() < 0.1) + ["health/NOUN"] * (row % 10 == 0)

    words = fit_debate_vocabulary(tmp_path, make_sentences, 400, 10, merge_by="day")
    assert "health" in words
    assert "chairman" not in words


def test_boilerplate_filter_keeps_a_subject_of_every_long_document(tmp_path):
    def make_sentences(row, random):
        return ["tariff/NOUN"] * (random.random() < 1 / 900)

    assert "tariff" in fit_debate_vocabulary(tmp_path, make_sentences, 12, 1500)


def test_paper_preset_has_the_settings_of_the_paper():
    def make_word_lists(prefix):
        return [
            [f"{prefix}{word}" for word in range(130) if document < 132 - word]
            for document in range(132)
        ]

    corpus = cptm.Corpus.from_tokens(make_word_lists("n"), make_word_lists("a"), ["A", "B"] * 66)
    model = cptm.CPT(preset="paper").fit(corpus)
    # Word w occurs 132 - w times: the top 100 go, and so do those seen under 6 times.
    assert model.vocabulary_ == [f"n{word}" for word in range(100, 127)]
    assert model.opinion_vocabulary_ == [f"a{word}" for word in range(100, 127)]
    sampler_config = model.fitted_.sampler_config
    assert (
        sampler_config.n_topics,
        sampler_config.alpha,
        sampler_config.beta,
        sampler_config.opinion_beta,
    ) == (100, 0.5, 0.02, 0.02)
    assert sampler_config.samples == [80, 90, 100, 110, 120, 130, 140, 150, 160, 170, 180, 190, 200]
    rules = model.fitted_.encoder.rules
    assert (rules.topic_tags, rules.opinion_tags, rules.negation) == (("NOUN",), ("ADJ",), False)
    assert model.fitted_.opinions.shrinkage is None
