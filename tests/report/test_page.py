"""The content of the report, without a browser."""

import json
import re

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.analysis.topics import rank_relevant_words
from cptm_rs.cli import app
from tests.support.paths import SAMPLE_CSV, STORED_DIRECTORY
from tests.support.report import ReportFile

SPEECHES = pl.read_csv(SAMPLE_CSV)


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def extract_letters(text):
    return re.sub(r"\x01.|\W", "", text)


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    report_directory = tmp_path_factory.mktemp("report")
    fit = [
        "fit",
        SAMPLE_CSV,
        "--perspective",
        "party",
        "--merge-by",
        "debate_id",
        "-k",
        5,
        "--runs",
        2,
        "--seed",
        7,
    ]
    assert (
        run_command(
            *fit, "-o", report_directory / "m.cptm", "--report", report_directory / "full.html"
        ).exit_code
        == 0
    )
    assert (
        run_command(
            "report", report_directory / "m.cptm", "-o", report_directory / "bare.html"
        ).exit_code
        == 0
    )
    return report_directory


@pytest.fixture(scope="module")
def full_report(report_directory):
    return ReportFile(report_directory / "full.html")


@pytest.fixture(scope="module")
def bare_report(report_directory):
    return ReportFile(report_directory / "bare.html")


def find_source(excerpt):
    """Return the speech that `excerpt` names, having checked its text and its party."""
    speech = SPEECHES.row(by_predicate=pl.col("id") == excerpt["source"].split()[-1], named=True)
    assert extract_letters(excerpt["text"]) in extract_letters(speech["text"])
    assert excerpt["perspective"] == speech["party"]
    return speech


def get_stem(word):
    return {"better": "good", "worse": "bad"}.get(word.lower(), word).lower()[:3]


def test_passages_quote_their_source_and_mark_listed_words(full_report):
    topics, mark_types = full_report.read_json("data")["topics"], set()
    for topic, passages in full_report.read_json("texts")["passages"].items():
        for passage in passages:
            party = find_source(passage)["party"]
            lemmas = {
                "t": [noun for noun, *_ in topics[topic]["words"]],
                "o": [
                    t["word"]
                    for t in topics[topic].get("opinions", [])
                    if t["perspective"] == party
                ],
            }
            for mark_type, word in re.findall("\x01(.)(.*?)\x02", passage["text"]):
                assert get_stem(word) in {
                    get_stem(lemma.split()[-1]) for lemma in lemmas[mark_type]
                }
                mark_types.add(mark_type)
    assert mark_types == {"t", "o"}


def test_every_frame_has_quotations_by_different_speakers_of_its_party(
    full_report, report_directory
):
    entries = full_report.read_json("texts")["words"]
    quotations = {(e["topic"], e["perspective"], e["word"]): e["quotations"] for e in entries}
    frames = cptm.load(report_directory / "m.cptm").frames(long=True)
    assert frames.height
    for topic, party, term in frames.select("topic", "perspective", "word").rows():
        speeches = list(map(find_source, quotations[topic, party, term]))
        assert {speech["party"] for speech in speeches} == {party}
        assert len({speech["speaker"] for speech in speeches}) == 3
        for quotation in quotations[topic, party, term]:
            marked = re.findall("\x01.(.*?)\x02", quotation["text"])
            assert list(map(get_stem, marked)) == list(map(get_stem, term.split()))


def test_write_report_without_corpus_contains_no_document_text(full_report, bare_report):
    openings = {" ".join(text.split()[:5]) for text in SPEECHES["text"]}

    def find_quotations(report):
        content = json.dumps(
            [report.read_json(name) for name in ("data", "index", "charts", "texts")]
        )
        page_letters = extract_letters(re.sub(r"\\u0001.|\\u0002", "", content) + report.markup)
        return [opening for opening in openings if extract_letters(opening) in page_letters]

    assert find_quotations(full_report)
    assert not find_quotations(bare_report)


def test_write_report_without_members_names_no_speaker(report_directory, bare_report, tmp_path):
    def find_speakers(report):
        visible_text = " ".join(report.get_texts("main"))
        content = json.dumps(
            [report.read_json(name) for name in ("data", "charts")], ensure_ascii=False
        )
        return {
            name
            for name in SPEECHES["speaker"].unique()
            if f'"{name}"' in content or name in visible_text
        }

    run_command("report", report_directory / "m.cptm", "-o", tmp_path / "r.html", "--no-members")
    assert find_speakers(bare_report) == set(SPEECHES["speaker"])
    assert not find_speakers(ReportFile(tmp_path / "r.html"))


def test_write_report_word_lists_match_api(report_directory, bare_report):
    model = cptm.load(report_directory / "m.cptm")
    for topic in bare_report.read_json("data")["topics"].values():
        frequent = [topic["words"][index][0] for index in topic["rankings"][-1]]
        assert frequent == model.topics(15)["words"][topic["topic"]].to_list()
        for key, columns in (("opinions", []), ("frames", ["count", "speakers"])):
            expected = getattr(model, key)(topic["topic"], long=True).select(
                "perspective", "word", *columns
            )
            assert [
                tuple(map(term.get, expected.columns)) for term in topic.get(key, [])
            ] == expected.rows()


def test_write_report_topic_tone_matches_api(report_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("cptm_rs.analysis.tone.MIN_WORDS", 10)
    model = cptm.load(report_directory / "m.cptm")
    cptm.write_report(model, tmp_path / "r.html")
    rows = ReportFile(tmp_path / "r.html").read_json("charts")["tone/3"]["table"]["rows"]
    expected = model.tone(3).sort("tone", descending=True).select("^tone.*$").to_numpy()
    np.testing.assert_allclose([row[1:] for row in rows], expected, rtol=1e-4)


def test_methods_agree_with_summary_counts_and_cite_their_references(bare_report):
    text = " ".join(bare_report.get_texts("#view-methods p"))
    *counts, date_range = bare_report.get_texts("#counts")[0].split(" · ")
    assert f"{SPEECHES.height:,} texts" in counts
    assert f"{SPEECHES['speaker'].n_unique()} speakers" in counts
    assert all(
        re.search(
            rf"\b{count.split()[0]} {count.split()[1][:4]}",
            text.replace("perspectives", "parties").replace("uses of", "topic"),
        )
        for count in counts
    )
    assert date_range in text
    assert date_range.endswith(SPEECHES["date"].max()[:4])
    cited_years = set(re.findall(r" (\d{4})\)", text.replace(date_range, "")))
    references = " ".join(bare_report.get_texts(".references li"))
    assert cited_years == set(re.findall(r"\((\d{4})\)", references))
    assert all(
        method in text
        for method in ("frames", "Tone", "Polarization", "rank test", "one of 2 runs")
    )


def test_write_report_uses_given_color_in_every_chart(sample_model, tmp_path):
    party = sample_model.perspectives_[1]
    cptm.write_report(sample_model, tmp_path / "r.html", colors={party.upper(): "RebeccaPurple"})
    report = ReportFile(tmp_path / "r.html")
    charts = report.read_json("charts")
    dots = charts["attention/0"]["traces"][0]
    line = next(trace for trace in charts["timeline/0"]["traces"] if trace.get("name") == party)
    assert dots["marker"]["color"][dots["hovertext"].index(party)] == "#663399"
    assert line["line"]["color"] == dict(report.read_json("data")["colors"])[party] == "#663399"


def test_write_report_sets_hidden_topic_apart_and_lists_merged_topic_once(
    sample_model_file, tmp_path
):
    model = cptm.load(sample_model_file).hide_topics([1]).merge_topics([2, 4])
    cptm.write_report(model, tmp_path / "r.html", corpus=SAMPLE_CSV)
    report = ReportFile(tmp_path / "r.html")
    assert report.get_texts(".topic-table td:first-child") == ["0", "2", "3"]
    assert report.get_texts("#hidden-topics li")[0].startswith("1 · ")
    assert (
        list(report.read_json("data")["topics"])
        == sorted(report.read_json("texts")["passages"])
        == ["0", "2", "3"]
    )
    assert "Hidden topics: 1. Merged topics: 2+4." in report.get_texts("#view-methods p")[0]


@pytest.mark.parametrize(("name", "speaker"), [("model", None), ("unmerged-model", "id")])
def test_write_report_of_stored_model_says_to_refit_for_frames(name, speaker, tmp_path):
    cptm.write_report(
        cptm.load(STORED_DIRECTORY / "0.2.0" / name), tmp_path / "r.html", speaker=speaker
    )
    report = ReportFile(tmp_path / "r.html")
    assert "fit the model again" in report.get_texts("#view-topic")[0]
    assert "fit it again" in report.get_texts("#view-summary")[0]


def test_rank_relevant_words_matches_sievert_shirley_formula(report_directory):
    model = cptm.load(report_directory / "m.cptm")
    overall = model.topics()["share"].to_numpy() @ model.topic_word_
    scores = 0.3 * np.log(model.topic_word_[2]) + 0.7 * np.log(model.topic_word_[2] / overall)
    best = map(model.vocabulary_.index, rank_relevant_words(model.fitted_, [0.3], 5, 2)["word"])
    np.testing.assert_allclose(scores[list(best)], np.sort(scores)[::-1][:5])


def test_methods_list_every_setting_and_dropped_count(tmp_path):
    corpus = cptm.Corpus.read(SAMPLE_CSV, where=[f"party!={SPEECHES['party'][0]}"])
    cptm.LDA(3, max_iter=12, random_state=41, doc_topic_prior=0.25).fit(corpus).save(tmp_path / "m")
    model = cptm.load(tmp_path / "m")
    cptm.write_report(model, tmp_path / "r.html")
    methods = (tmp_path / "r.html").read_text("utf-8").split('id="view-methods"')[1]
    dropped_count = (SPEECHES["party"] == SPEECHES["party"][0]).sum()
    for fact in (
        f"cptm-rs {cptm.__version__}",
        "12 sweeps",
        "seed 41",
        "at 0.25",
        f"({dropped_count})",
    ):
        assert fact in methods
    assert set(re.findall(r'"row"><code>(\w+)', methods)) == model.get_params().keys() - {"n_jobs"}


def test_write_report_is_deterministic(report_directory, tmp_path):
    run_command(
        "report", report_directory / "m.cptm", "-o", tmp_path / "again.html", "--threads", 1
    )
    assert (tmp_path / "again.html").read_bytes() == (report_directory / "bare.html").read_bytes()


def test_write_report_with_invalid_dates_warns_and_omits_timeline(tmp_path, caplog):
    model = cptm.LDA(2).fit(cptm.Corpus.read(SPEECHES.with_columns(date=pl.lit("soon"))))
    cptm.write_report(model, tmp_path / "r.html")
    assert "nothing over time" in caplog.text


def test_write_report_has_timeline_for_year_labels_that_are_not_dates(tmp_path):
    sessions = pl.format("{}/{}", pl.col("date").str.slice(0, 4), pl.lit("A"))
    corpus = cptm.Corpus.read(
        SPEECHES.with_columns(year=sessions).drop("date"), perspective="party"
    )
    cptm.write_report(cptm.CPT(2, max_iter=2).fit(corpus), tmp_path / "r.html")
    report = ReportFile(tmp_path / "r.html")
    assert report.read_json("charts")["timeline/0"]["traces"][0]["x"][0] == "2020/A"
    assert report.get_texts("#counts")[0].endswith("2020/A to 2023/A")


def test_write_report_logs_null_reason_once_per_report(tmp_path, caplog):
    corpus = cptm.Corpus.read(SPEECHES.select("party", "date", "text"), perspective="party")
    model = cptm.CPT(3, max_iter=5).fit(corpus)
    for _ in range(2):
        caplog.clear()
        cptm.write_report(model, tmp_path / "report.html")
        assert sum("speakers are unknown" in message for message in caplog.messages) == 1


def test_report_command_takes_independent_units_from_speaker_option(tmp_path):
    corpus = cptm.Corpus.read(SPEECHES.rename({"speaker": "mp"}), perspective="party")
    cptm.LDA(3, max_iter=5).fit(corpus).save(tmp_path / "m.cptm")
    run_command("report", tmp_path / "m.cptm", "-o", tmp_path / "r.html", "--speaker", "mp")
    assert "Who owns which subject" in ReportFile(tmp_path / "r.html").get_texts("#view-summary h3")


def test_write_report_rejects_invalid_arguments(report_directory, tmp_path):
    model, page, other = report_directory / "m.cptm", tmp_path / "r.html", tmp_path / "other.csv"
    SPEECHES.with_columns(text="So. " + pl.col("text")).write_csv(other)
    for arguments, message in [
        (["report", model, "-o", model], "it is an input"),
        (["report", model, "--corpus", other, "-o", other], "it is an input"),
        (["report", model, "--corpus", other, "-o", page], "not the corpus"),
        (["report", model, "--validation", other, "-o", page], "not a validation result"),
        (["report", model, "-o", page, "--color", "red"], "PARTY=COLOR"),
        (["report", model, "-o", page, "--color", "Whigs=red"], "no perspective 'Whigs'"),
        (["report", model, "-o", page, "--color", f"{SPEECHES['party'][0]}=red;x:y"], "CSS color"),
        (["report", model, "-o", page, "--formula", "age"], "age"),
        (["fit", other, "-o", page, "--report", page], "different files"),
        (["fit", other, "-o", page, "--report", other], "it is an input"),
    ]:
        assert message in str(run_command(*arguments).exception)
    assert not page.exists()


def test_write_report_charts_only_largest_perspectives(sample_model, tmp_path, monkeypatch):
    monkeypatch.setattr("cptm_rs.report.results.MAX_CHARTED_PERSPECTIVES", 2)
    cptm.write_report(sample_model, tmp_path / "report.html")
    report = ReportFile(tmp_path / "report.html")
    assert "only the 2 largest" in report.get_texts("#view-diagnostics")[0]
    assert np.shape(report.read_json("charts")["distances"]["traces"][0]["z"]) == (2, 2)
