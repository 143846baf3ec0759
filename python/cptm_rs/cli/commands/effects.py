"""The commands that test hypotheses about covariates and about change over time."""

from typing import Annotated

from typer import Option, Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import (
    Between,
    EachTopic,
    Model,
    OutputOptions,
    Speaker,
    Topic,
    WordCount,
    select_topics,
)
from cptm_rs.cli.queries import run_query

app = Typer()


@app.command("effects")
@with_option_groups
def list_effects(
    model: Model,
    printing: OutputOptions,
    formula: Annotated[
        str, Option(help="Regress on these columns, such as 'party * government + s(date)'.")
    ],
    topic: Topic = None,
    predict: Annotated[
        list[str] | None,
        Option(metavar="COL", help="List the predicted share at each value of this column."),
    ] = None,
    weighted: Annotated[
        bool, Option("--weighted", help="Weight the rows by their topic words, as `shares` does.")
    ] = False,
    speaker: Speaker = None,
) -> None:
    """Regress topic shares on metadata, with standard errors clustered by speaker.

    Example: cptm-rs effects speeches.cptm --formula "party + year"
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.effects(
            formula, topic, predict=predict, weighted=weighted, speaker=speaker
        ),
    )


@app.command("polarization")
@with_option_groups
def list_polarization(
    model: Model,
    printing: OutputOptions,
    by: Annotated[
        str, Option(metavar="COL", help="Use these periods: year, quarter, month or a column.")
    ] = "year",
    topic: Topic = None,
    each_topic: EachTopic = False,
    trend: Annotated[
        bool, Option("--trend", help="List the change per year, with its test.")
    ] = False,
    between: Between = None,
    speaker: Speaker = None,
) -> None:
    """List how well terms tell the parties apart in each period, with 95% intervals.

    0.5 means not at all, and 1 that no two parties share a term.

    Example: cptm-rs polarization speeches.cptm --each-topic --trend
    """
    topics = select_topics(topic, each_topic)
    run_query(
        model,
        printing,
        lambda estimator: estimator.polarization(
            by, topics, trend=trend, between=between, speaker=speaker
        ),
        requires_opinions=True,
    )


@app.command("trends")
@with_option_groups
def list_trends(
    model: Model,
    printing: OutputOptions,
    topic: Topic = None,
    words: WordCount = 10,
    speaker: Speaker = None,
) -> None:
    """List the words and phrases that rose or fell in each party.

    Example: cptm-rs trends speeches.cptm --topic 3
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.trends(topic, n=words, speaker=speaker),
        requires_opinions=True,
    )
