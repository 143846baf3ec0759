"""The commands that compare perspectives."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option, Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import (
    By,
    ByPeriod,
    Control,
    EachTopic,
    Long,
    Model,
    OutputOptions,
    Seed,
    Speaker,
    Topic,
    WordCount,
    select_topics,
)
from cptm_rs.cli.queries import run_query

app = Typer()


@dataclass(frozen=True)
class _DimensionOptions:
    """The options that `positions`, `dimensions` and `poles` share."""

    n_dimensions: Annotated[int, Option("--dimensions", help="Compute this many dimensions.")] = 3
    method: Annotated[
        str | None,
        Option(
            metavar="scaling|pca",
            help="Use this method. The paper's, pca, is sensitive to party size.",
        ),
    ] = None
    anchors: Annotated[
        tuple[str, str] | None,
        Option(metavar="LOW HIGH", help="Compute one dimension, between these two perspectives."),
    ] = None
    topic: Topic = None
    control: Control = None
    speaker: Speaker = None


@app.command("contested")
@with_option_groups
def list_contested(
    model: Model,
    printing: OutputOptions,
    of: Annotated[str, Option(metavar="topics|words", help="Rank topics or words.")] = "topics",
    top: Annotated[int, Option(help="Test this many of the most frequent topic words.")] = 200,
    by: ByPeriod = None,
    control: Annotated[
        str,
        Option(
            metavar="COL|auto|none",
            help="Compare only within each value of a column, or year. auto selects a period.",
        ),
    ] = "auto",
    speaker: Speaker = None,
    seed: Seed = 0,
) -> None:
    """List where the parties disagree more than shuffled labels do.

    Example: cptm-rs contested speeches.cptm --of words
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.contested(
            of, n_words=top, by=by, control=control, random_state=seed, speaker=speaker
        ),
        requires_opinions=True,
    )


@app.command("distances")
@with_option_groups
def list_distances(
    model: Model,
    printing: OutputOptions,
    topic: Topic = None,
    each_topic: EachTopic = False,
    by: ByPeriod = None,
    control: Control = None,
    speaker: Speaker = None,
) -> None:
    """List the distance between each pair of parties.

    Example: cptm-rs distances speeches.cptm --topic 3
    """
    topics = select_topics(topic, each_topic)
    run_query(
        model,
        printing,
        lambda estimator: estimator.distances(topics, by=by, control=control, speaker=speaker),
        requires_opinions=True,
    )


@app.command("positions")
@with_option_groups
def list_positions(
    model: Model,
    dimension_options: _DimensionOptions,
    printing: OutputOptions,
    by: By = None,
    resamples: Annotated[
        int, Option(help="Use this many resamples for the intervals; 0 omits them.")
    ] = 200,
    seed: Seed = 0,
) -> None:
    """List left-right scores and unsupervised dimensions, with 95% intervals.

    Example: cptm-rs positions speeches.cptm --by speaker
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.positions(
            by=by, n_resamples=resamples, random_state=seed, **vars(dimension_options)
        ),
        requires_opinions=True,
    )


@app.command("concepts")
@with_option_groups
def list_concepts(
    model: Model,
    printing: OutputOptions,
    scale: Annotated[str, Option(help="Explain this scale of `positions`.")] = "left_right",
    by: By = None,
    control: Control = None,
) -> None:
    """List the concepts that give each party its left-right score.

    Example: cptm-rs concepts speeches.cptm --scale economic
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.concepts(scale, by=by, control=control),
        requires_opinions=True,
    )


@app.command("dimensions")
@with_option_groups
def list_dimensions(
    model: Model, dimension_options: _DimensionOptions, printing: OutputOptions
) -> None:
    """Correlate each dimension with left-right, date, size and office.

    Example: cptm-rs dimensions speeches.cptm --control year
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.dimensions(**vars(dimension_options)),
        requires_opinions=True,
    )


@app.command("poles")
@with_option_groups
def list_poles(
    model: Model,
    dimension_options: _DimensionOptions,
    printing: OutputOptions,
    words: WordCount = 10,
    long: Long = False,
) -> None:
    """List the words at both ends of each dimension of `positions`.

    Example: cptm-rs poles speeches.cptm --control year
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.poles(n=words, long=long, **vars(dimension_options)),
        requires_opinions=True,
    )
