"""The public chart functions."""

import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pypdfium2
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs import charts
from cptm_rs.cli import app
from tests.support.left_right import fit_left_right_model


def get_tick_labels(axis):
    return [text.strip() for text in axis.ticktext]


def test_attention_plots_share_and_interval_per_perspective(sample_model):
    figure, shares = charts.attention(sample_model, 1), sample_model.shares(topic=1)
    dots = figure.data[0]
    for name, x, up, down in zip(
        get_tick_labels(figure.layout.yaxis),
        dots.x,
        dots.error_x.array,
        dots.error_x.arrayminus,
        strict=True,
    ):
        expected = shares.filter(perspective=name).select("low", "share", "high").row(0)
        assert (x - down, x, x + up) == pytest.approx(expected, abs=1e-4)


def test_positions_labels_each_perspective_at_its_coordinates(sample_model):
    figure = charts.positions(sample_model)
    plotted = {
        annotation.text: (annotation.x, annotation.y) for annotation in figure.layout.annotations
    }
    rows = sample_model.positions().select("perspective", "dim1", "dim2").rows()
    assert plotted == {name: (x, y) for name, x, y in rows}
    low, high = sample_model.poles()["words"].list.first()[:2]
    assert figure.layout.xaxis.title.text.startswith(f"← {low}")
    assert high in figure.layout.xaxis.title.text


def test_positions_with_anchors_plots_one_axis(sample_model):
    anchors = sample_model.perspectives_[:2]
    figure = charts.positions(sample_model, anchors=anchors)
    plotted = dict(zip(get_tick_labels(figure.layout.yaxis), figure.data[0].x, strict=True))
    assert [plotted[name] for name in anchors] == [-1, 1]


def test_distances_cells_match_their_tick_labels(sample_model):
    figure = charts.distances(sample_model)
    rows, columns = get_tick_labels(figure.layout.yaxis), get_tick_labels(figure.layout.xaxis)
    for first, second, distance, *_ in sample_model.distances().rows():
        cell = figure.data[0].z[rows.index(first)][columns.index(second)]
        assert cell == pytest.approx(distance, rel=1e-4)


def test_words_and_opinions_match_model_tables(sample_model):
    plotted = get_tick_labels(charts.words(sample_model, 3, relevance=1, n=5).layout.yaxis)
    assert plotted == sample_model.topics(5)["words"][3].to_list()
    texts = charts.opinions(sample_model, query="hospital", n=2).data[0].text
    words = [list(filter(None, row)) for row in texts]  # Short rows are padded.
    assert words == sample_model.opinions(query="hospital", n=2)["words"].to_list()


def test_convergence_and_timeline_match_model_tables(sample_model):
    trace = sample_model.trace_["log_likelihood"]
    np.testing.assert_allclose(charts.convergence(sample_model).data[0].y, trace, rtol=1e-4)
    figure = charts.timeline(sample_model, 0)
    shares = sample_model.shares(figure.layout.xaxis.title.text, 0)["share"]
    np.testing.assert_allclose(figure.data[-1].y, shares, rtol=1e-4)


def test_validation_confusion_matrix_has_actual_classes_in_rows():
    confusion = {"score": "party", "actual": ["A", "A", "B"], "predicted": ["A", "C", "B"]}
    tables = {
        "accuracy": pl.DataFrame({"score": "party", "accuracy": 0.7, "baseline": 0.5}),
        "confusion": pl.DataFrame(confusion | {"texts": [2, 3, 5]}),
    }
    figure = charts.validation(cptm.validation.Result("opinions", tables, ""))["Confusion: party"]
    assert (get_tick_labels(figure.layout.yaxis), get_tick_labels(figure.layout.xaxis)) == (
        ["A", "B"],
        ["A", "B", "C"],
    )
    assert list(map(list, figure.data[0].z)) == [[2, 0, 3], [0, 5, 0]]


def test_charts_show_escaped_topic_labels(sample_model_file):
    model = cptm.load(sample_model_file).set_labels({4: "<b>Care"})
    assert "4 &lt;b&gt;Care" in get_tick_labels(charts.topics(model).layout.yaxis)
    assert charts.words(model, 4).layout.title.text == "Words: 4 &lt;b&gt;Care"


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda model: charts.words(model, 5), "from 0 to 4"),
        (lambda model: charts.words(model, 0, relevance=2), "from 0 to 1"),
        (lambda model: charts.opinions(model), "a topic or a query"),
        (lambda model: charts.positions(model, (1, 9)), "dimensions must be one or two"),
        (lambda model: charts.distances(cptm.LDA(2).fit(np.eye(2))), "an LDA model"),
        (lambda model: charts.left_right(model), "no left-right score"),
        (lambda model: charts.timeline(model, 0, by="speaker"), "perspective, party"),
        (lambda model: charts.tone(model, colors="red"), "must map perspectives"),
        (lambda model: charts.save(charts.topics(model), "chart.gif"), "svg, png, pdf"),
    ],
)
def test_charts_reject_invalid_arguments(sample_model, plot, message):
    with pytest.raises(cptm.CptmError, match=message):
        plot(sample_model)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_save_writes_svg_text_and_scaled_png(sample_model, tmp_path):
    figure = charts.attention(sample_model, 0)
    charts.save(figure, tmp_path / "chart.svg")
    assert read_svg_texts(tmp_path / "chart.svg") >= set(sample_model.perspectives_)
    charts.save(figure, tmp_path / "chart.png")
    header = (tmp_path / "chart.png").read_bytes()[:24]
    assert header.startswith(b"\x89PNG")
    assert int.from_bytes(header[16:20], "big") == 2 * figure.layout.width


def write_chart(model_file, output, *arguments):
    command = ["chart", model_file, *arguments, "-o", output]
    return CliRunner().invoke(app, list(map(str, command)))


def read_svg_texts(path):
    return {text.strip() for text in ElementTree.parse(path).getroot().itertext()}


@pytest.fixture(scope="module")
def left_right_model():
    return fit_left_right_model([0.8, -0.8, 0])[0]


def test_left_right_matches_positions_table(left_right_model):
    figure = charts.left_right(left_right_model, colors={"P000": "#123"})
    assert get_tick_labels(figure.layout.yaxis) == ["P001", "P002", "P000"]
    assert figure.data[0].marker.color[2] == "#112233"
    for by, values in (
        (None, figure.data[0].x),
        ("speaker", charts.left_right(left_right_model, "speaker").data[0].x),
        (
            "year",
            [
                y
                for line in charts.left_right(left_right_model, "year").data
                if line.name
                for y in line.y
            ],
        ),
    ):
        expected = left_right_model.positions(by=by, n_resamples=0)["left_right"].sort()
        np.testing.assert_allclose(sorted(values), expected, rtol=1e-4)


def test_effects_names_reference_level_and_matches_table(sample_model):
    figure, table = charts.effects(sample_model, 1, "party"), sample_model.effects("party", 1)[1:]
    levels = table["term"].str.extract(r"T\.(.*)\]").to_list()
    (reference,) = set(sample_model.perspectives_) - set(levels)
    assert figure.data[0].hovertext == tuple(f"party: {level} vs {reference}" for level in levels)
    np.testing.assert_allclose(figure.data[0].x, table["estimate"], rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("topics", "share of topic words"),
        ("words --topic 1 --relevance 1 -n 3", "in the corpus"),
        ("attention --topic 1", "PARTY"),
        ("timeline --topic 1 --by party", "PARTY"),
        ("frames --topic 1", "PARTY"),
        ("opinions --query hospital", "Opinions on hospital"),
        ("tone", "PARTY"),
        ("positions", "PARTY"),
        ("positions --dimension 1 --topic 1", "PARTY"),
        ("distances", "distance"),
        ("polarization", "polarization (0.5 is none)"),
        ("effects --topic 1 --formula party", "difference in share"),
        ("effects --topic 1 --formula date --predict date", "date"),
        ("convergence", "sweep"),
    ],
)
def test_chart_command_writes_svg_with_text(
    sample_model, sample_model_file, tmp_path, arguments, expected
):
    result = write_chart(sample_model_file, tmp_path / "chart.svg", *arguments.split())
    assert result.exit_code == 0, result.exception
    assert expected.replace("PARTY", sample_model.perspectives_[0]) in read_svg_texts(
        tmp_path / "chart.svg"
    )


def test_chart_command_draws_points_at_their_values(left_right_model, tmp_path):
    left_right_model.save(tmp_path / "m.cptm")
    write_chart(
        tmp_path / "m.cptm",
        tmp_path / "c.svg",
        "left-right",
        "--color",
        "P000=#ff0000",
        "--color",
        "P001=#00ff00",
        "--color",
        "P002=#0000ff",
    )
    points = ElementTree.parse(tmp_path / "c.svg").iterfind(".//{*}use")
    x = {point.get("style"): float(point.get("x")) for point in points}
    red, green, blue = (x[f"fill: #{color}"] for color in ("ff0000", "00ff00", "0000ff"))
    first, second, third = left_right_model.positions(n_resamples=0)["left_right"]
    assert (blue - green) / (red - green) == pytest.approx(
        (third - second) / (first - second), rel=1e-3
    )


def test_chart_command_writes_reproducible_pdf_with_literal_title(sample_model_file, tmp_path):
    title = r"$a_1$ <b>&amp; \x"
    for name in ("first.pdf", "second.pdf"):
        write_chart(sample_model_file, tmp_path / name, "topics", "--title", title)
    assert (tmp_path / "first.pdf").read_bytes() == (tmp_path / "second.pdf").read_bytes()
    assert (
        title in pypdfium2.PdfDocument(tmp_path / "first.pdf")[0].get_textpage().get_text_bounded()
    )


def test_chart_command_draws_selected_validation_chart(
    sample_model, sample_model_file, sample_corpus, tmp_path
):
    cptm.validation.select_k(sample_corpus, [2, 3]).save(tmp_path / "k.json")
    arguments = (
        sample_model_file,
        tmp_path / "c.svg",
        "validation",
        "--validation",
        tmp_path / "k.json",
    )
    assert write_chart(*arguments, "--number", 2).exit_code == 0
    assert "NPMI by number of topics" in read_svg_texts(tmp_path / "c.svg")
    assert "2 for NPMI by number" in str(write_chart(*arguments, "--number", 9).exception)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("attention", "The chart attention needs --topic."),
        ("effects", "needs --topic and --formula."),
        ("validation", "needs --validation."),
        ("topics --topic 1 -n 3", "does not take --topic and --words."),
        ("tone --topic 9", "from 0 to 4"),
    ],
)
def test_chart_command_rejects_invalid_options(sample_model_file, tmp_path, arguments, message):
    assert message in str(
        write_chart(sample_model_file, tmp_path / "c.svg", *arguments.split()).exception
    )
    assert not (tmp_path / "c.svg").exists()
