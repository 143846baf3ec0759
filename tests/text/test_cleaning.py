"""The cleaning stage: each repair, what it must not change, and its storage."""

# ruff: noqa: RUF001

import html
import json
import random

import polars as pl
import pytest

from cptm_rs import LDA, Corpus, load
from cptm_rs.errors import InputError, SettingError
from cptm_rs.text.cleaning import Cleaner, remove_compound_marks


def clean(text, cleaner=None):
    return " ".join((cleaner or Cleaner()).clean(pl.Series([text]), 1)[0].split())


def read_texts(texts, **options):
    return Corpus.read(pl.DataFrame({"text": texts}), tagger="none", **options)


def list_words(corpus):
    return corpus.tokens.to_frame().group_by("doc", maintain_order=True).agg("word")["word"]


@pytest.mark.parametrize(
    ("dirty", "expected"),
    [
        ('<p class="speech">Tax&nbsp;cuts &amp; jobs.<br/>No</p>', "Tax cuts & jobs. No"),
        ("<ul><li>one</li><li>t<b>w</b>o</li></ul><script>x = 1</script>", "one two"),
        ("<style>p {color: red}</style><!-- note --><P>Text", "Text"),
        ("&lt;p&gt;It&amp;#8217;s caf&eacute;&lt;/p&gt;", "It’s café"),
        ("It isnâ€™t the regionâ€™s cafÃ©", "It isn’t the region’s café"),
        ("fÃ¼r GrÃ¶ÃŸe", "für Größe"),
        ("le bÃ¢timent", "le bâtiment"),
        ("Ã¢The nationÃ¢s plan isnÃ¢t fairÃ¢", "The nation’s plan isn’t fair"),
        ("the nationâs plan", "the nation’s plan"),
        ("it isn\x80\x99t fair", "it isn’t fair"),
        ("the Minister'\x80\x99s plan", "the Minister’s plan"),
        ("it isn\ufffdt fair", "it isn’t fair"),
        ("BritainÕs jobs Ð now", "Britain’s jobs – now"),
        (r"one\ntwo\r\nthree \"four\" isn\'t", 'one two three "four" isn\'t'),
        (r"caf\u00e9 \ud83d\ude00 it\xe2\x80\x99s", "café 😀 it’s"),
        (r"b'it\xe2\x80\x99s'", "it’s"),
        ("caf<U+00E9> it<e2><80><99>s_x000D_ so", "café it’s so"),
        ("RT @member: Thanks @a_b @c9 #Schools https://t.co/x1", "Thanks #Schools"),
        ("See pic.twitter.com/aB3 bit.ly/x9 www.party.nl/a?b=1 or gov.uk now", "See or now"),
        ("Mail jo.b@party.org today", "Mail today"),
        ("Visit http www senate gov today", "Visit today"),
        ("hos-\npital ge -\r\nmaakt soft\u00ad\nware", "hospital gemaakt software"),
        ("ver-\nkiezings-\nprogramma", "verkiezingsprogramma"),
        (
            "Noord-\nHolland EU-\nlanden state-of-\nthe-art",
            "Noord-Holland EU-landen state-of-the-art",
        ),
    ],
)
def test_clean_repairs_text(dirty, expected):
    assert clean(dirty) == expected


@pytest.mark.parametrize(
    "remark",
    [
        "[Interruption.]",
        "[CHEERS AND APPLAUSE]",
        "(laughter)",
        "[inaudible 00:12]",
        "(Loud applause from the gallery)",
        "[Hon. Members: “Hear, hear.”]",
        "[Official Report, 12 January 2021; Vol. 687, c. 16.]",
        "(Geroffel op de bankjes)",
        "(Beifall bei der SPD)",
        "(Erika Muster [SPD]: Das stimmt (leider) nicht!)",
        "(Vifs applaudissements sur les bancs du groupe SRC.)",
        "(Rumores.—Aplausos)",
        "(Aplausos do PS)",
        "(Applausi dal Gruppo PD)",
        "(Applåder)",
        "(Munterhed)",
        "(Munterhet i salen)",
        "[Välihuutoja vasemmalta]",
    ],
)
def test_clean_removes_remark(remark):
    assert clean(f"Before {remark} after (an aside {remark})") == "Before after (an aside )"


@pytest.mark.parametrize(
    "text",
    [
        "Pollution (noise, dust and traffic) and the Aviation (Noise) Bill.",
        "We need pay (applause is not enough) and [the Government] (Protests in Iran).",
        "Thanks (Applause is not enough).",
        "If a <b and c> d, R&D; Q&A &notes; 3 < 4, Du Pont <DD>.",
        "Short- and long-term aid, wet-\nen regelgeving, Kinder- und Jugendhilfe.",
        "Un dégât, qu’il donnât à l’âge de l’été» NÃO, Fuß“ och Å» tod@s.",
        "E.g. the U.S./U.K. view, i.e. and/or 3.5 km/h @ noon.",
    ],
)
def test_clean_leaves_clean_text_unchanged(text):
    assert Cleaner().clean(pl.Series([text]), 1)[0] == text


@pytest.mark.parametrize("seed", range(5))
def test_read_recovers_words_from_random_damage(seed):
    generator = random.Random(seed)
    words = ["hospital", "long-term", "café", "isn’t", "für", "R&D", "sector", "the", "and."]
    texts = [" ".join(generator.choices(words, k=30)) for _ in range(60)]
    damages = [
        lambda text: f"<div id='a'>{html.escape(text)}</div>",
        lambda text: text.encode().decode("latin-1"),
        lambda text: json.dumps(text)[1:-1],
        lambda text: text.replace("hosp", "hosp-\n", 1).replace("-term", "-\nterm", 1),
        lambda text: text.replace("sector", "sect-\nor", 1).replace("hospi", "hospi- ", 1),
        lambda text: f"RT @a: {text} [Laughter]",
    ]
    dirty = [generator.choice(damages)(text) for text in texts]
    assert list_words(read_texts(dirty)).equals(list_words(read_texts(texts, clean=False)))


def test_read_keeps_suspended_hyphen_although_joined_word_exists():
    corpus = read_texts(["landen " * 5, "land- en tuinbouw", "land-\nen tuinbouw", "het land"])
    assert corpus.cleaned == {}


def make_pages():
    generator = random.Random(0)
    words = ["care", "school", "tax", "farm", "work", "rail"]
    return [" ".join(generator.choices(words, k=400)) for _ in range(15)]


@pytest.mark.parametrize(
    "head",
    [
        "\n{} | Our Plan 2021",
        "Our Plan 2021 - page {}\n",
        "\n{0} Our Plan 2021\n{0} Our Plan 2021\n",
    ],
)
def test_clean_removes_running_head_with_page_number(head):
    pages = make_pages()
    text = "".join(head.format(number) + page for number, page in enumerate(pages, 3))
    assert clean(text) == " ".join(pages)


@pytest.mark.parametrize(
    ("phrase", "is_head"),
    [
        ("A Fair Plan for Our Country {}", True),
        ("{0}For a change {0}", True),
        ("The Climate Change Act 2008", False),
    ],
)
def test_clean_removes_title_inside_line_only_with_page_number(phrase, is_head):
    pages = make_pages()
    text = "\n".join(f"{page} {phrase.format(n)} {page}" for n, page in enumerate(pages, 10))
    assert (phrase.split()[2] not in clean(text)) == is_head


def test_clean_removes_remark_with_broken_word():
    assert clean("We agree. [Inter-\nruption.] We do.") == "We agree. We do."


def test_clean_keeps_numbered_clauses_inside_sentences():
    text = "\n".join(f"{page} in clause {n} {page}" for n, page in enumerate(make_pages()))
    assert Cleaner().clean(pl.Series([text]), 1)[0] == text


def make_stripped_frame():
    text = "The long-term plan isn't health-care, but health care or health care, we re-read. " * 6
    stripped = text.replace("-", " ").replace("'", " ")
    return pl.DataFrame({"text": [text] * 10 + [stripped] * 10, "speaker": ["a"] * 10 + ["b"] * 10})


@pytest.mark.parametrize("has_speakers", [True, False])
def test_read_gives_source_without_hyphens_the_same_words(has_speakers):
    frame = make_stripped_frame()
    if not has_speakers:
        is_stripped = pl.col("speaker") == "b"
        unpunctuated = pl.col("text").str.replace_all("[.,]", "")
        frame = frame.select(text=pl.when(is_stripped).then(unpunctuated).otherwise("text"))
    corpus = Corpus.read(frame, tagger="none")
    first, last = ([w for w in list_words(corpus)[row] if w not in ".,"] for row in (0, -1))
    assert first == last
    assert "long-term" in last
    assert "health-care" not in first
    assert clean("A long term plan", corpus.tagger_config.cleaner) == "A long-term plan"


def test_read_keeps_hyphens_if_no_source_lacks_them():
    corpus = Corpus.read(make_stripped_frame().head(10), tagger="none")
    assert corpus.cleaned == {}
    assert "health-care" in list_words(corpus)[0]


def test_corpus_stores_cleaning(tmp_path):
    texts = ["<p>long-term aid</p>", "long-term aid [Applause]", "long-\nterm aid"]
    read_texts(texts).save(tmp_path / "a.corpus")
    corpus = Corpus.read(tmp_path / "a.corpus")
    assert corpus.cleaned == {"HTML": 1, "transcribers' remarks": 1, "broken words": 1}
    assert clean("long-\nterm", corpus.tagger_config.cleaner) == "long-term"
    with pytest.raises(SettingError, match="cannot undo"):
        Corpus.read(tmp_path / "a.corpus", clean=False)


@pytest.mark.parametrize(("is_cleaned", "known_count"), [(True, 2), (False, 1)])
def test_model_treats_new_text_like_its_corpus(tmp_path, is_cleaned, known_count):
    corpus = read_texts(["hospital doctor nurse", "school teacher pupil"] * 10, clean=is_cleaned)
    LDA(2).fit(corpus).save(tmp_path / "m.cptm")
    model, texts = load(tmp_path / "m.cptm"), ["hos-\npital doctor"]
    for new_text in (texts, pl.DataFrame({"text": texts})):
        assert model.infer(new_text)["known_words"].to_list() == [known_count]


@pytest.mark.parametrize(
    ("word", "lemma", "expected"),
    [
        ("ziekenhuizen", "zieken_huis", "ziekenhuis"),
        ("verkiezingsprogramma's", "verkiezing_programma", "verkiezingsprogramma"),
        ("opgebeld", "op_bellen", "opbellen"),
        ("kansanedustajat", "kansan#edustaja", "kansanedustaja"),
        ("sin embargo", "sin_embargo", "sin embargo"),
        ("file_names", "file_name", "file_name"),
    ],
)
def test_remove_compound_marks_joins_lemma_parts(word, lemma, expected):
    lexicon = pl.DataFrame({"word": [word], "lemma": [lemma]})
    assert remove_compound_marks(lexicon)["lemma"].item() == expected


@pytest.mark.parametrize(
    "words", [["政府", "应该", "支持", "学校"], ["รัฐบาล", "ควร", "สนับสนุน", "โรงเรียน"]]
)
def test_read_rejects_unsegmented_text(words):
    with pytest.raises(InputError, match="needs word segmentation"):
        read_texts(["".join(words)])
    assert list_words(read_texts([" ".join(words)]))[0].to_list() == words
