"""The commands that list a model's topics, opinions, shares and dropped words."""

from typing import Annotated

from typer import Option, Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import (
    Control,
    Date,
    DateOrder,
    Long,
    Model,
    OutputOptions,
    Ranking,
    Speaker,
    Topic,
    WordCount,
)
from cptm_rs.cli.queries import run_query

app = Typer()


@app.command("topics")
@with_option_groups
def list_topics(
    model: Model,
    printing: OutputOptions,
    words: WordCount = 10,
    by: Annotated[
        Ranking, Option(case_sensitive=False, help="Rank the words by this measure.")
    ] = Ranking.probability,
    long: Long = False,
) -> None:
    """List each topic's share, top words, flags and replication.

    Example: cptm-rs topics speeches.cptm --by distinctiveness
    """
    run_query(model, printing, lambda estimator: estimator.topics(words, by=by.value, long=long))


@app.command("dropped")
@with_option_groups
def list_dropped_words(model: Model, printing: OutputOptions) -> None:
    """List every word that a filter removed, with its class, count and reason.

    Example: cptm-rs dropped speeches.cptm -o dropped.csv
    """
    run_query(model, printing, lambda estimator: estimator.dropped_words())


@app.command("opinions")
@with_option_groups
def list_opinions(
    model: Model,
    printing: OutputOptions,
    topic: Topic = None,
    query: Annotated[
        str | None, Option(metavar="WORDS", help="Show the opinions on the topics of these words.")
    ] = None,
    words: WordCount = 10,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COL|probability",
            help="List each value of a column, or year, separately; or rank by probability "
            "instead of distinctiveness.",
        ),
    ] = None,
    long: Long = False,
    control: Control = None,
    speaker: Speaker = None,
) -> None:
    """List each party's opinion words on a topic or a word.

    Example: cptm-rs opinions speeches.cptm --topic 3
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.opinions(
            topic, query=query, n=words, by=by or [], long=long, control=control, speaker=speaker
        ),
        requires_opinions=True,
    )


@app.command("shares")
@with_option_groups
def list_shares(
    model: Model,
    printing: OutputOptions,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="Group by a column, year, quarter or month. The default is the perspective.",
        ),
    ] = None,
    topic: Topic = None,
    date: Date = "date",
    date_order: DateOrder = None,
    speaker: Speaker = None,
) -> None:
    """List topic shares by party, period or column, with 95% intervals.

    Example: cptm-rs shares speeches.cptm --by perspective --by year --topic 3
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.shares(
            by or "perspective", topic, date=date, date_order=date_order, speaker=speaker
        ),
    )
