"""The commands that take a model and text."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import (
    Between,
    ByPeriod,
    Control,
    Inputs,
    Long,
    Model,
    OutputOptions,
    ReadOptions,
    Threads,
    Topic,
    WordCount,
)
from cptm_rs.cli.queries import run_query

app = Typer()

PerspectiveName = Annotated[
    str | None, Option("--of", metavar="PERSPECTIVE", help="Show only this perspective.")
]
RowCount = Annotated[int, Option("-n", help="Show this many.")]


@app.command("infer")
@with_option_groups
def infer_topics(
    model: Model,
    inputs: Inputs,
    printing: OutputOptions,
    reading: ReadOptions,
    threads: Threads = -1,
) -> None:
    """Infer the topic shares of new documents.

    Example: cptm-rs infer speeches.cptm articles.csv -o topics.csv
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.infer(reading.read_for_model(estimator, inputs, threads)),
        *reading.list_input_files(inputs),
    )


@app.command("attribute")
@with_option_groups
def attribute_texts(
    model: Model,
    inputs: Inputs,
    printing: OutputOptions,
    reading: ReadOptions,
    candidate: Annotated[
        list[str] | None, Option(help="Choose among these perspectives. The default is all.")
    ] = None,
    threads: Threads = -1,
) -> None:
    """Attribute texts to parties, by their words and phrases, with probabilities.

    Example: cptm-rs attribute speeches.cptm manifestos.csv
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.attribute(
            reading.read_for_model(estimator, inputs, threads), candidate
        ),
        *reading.list_input_files(inputs),
        requires_opinions=True,
    )


@app.command("typical")
@with_option_groups
def list_typical_documents(
    model: Model,
    printing: OutputOptions,
    reading: ReadOptions,
    topic: Annotated[int, Option(help="Select the topic with this index, starting at 0.")],
    inputs: Annotated[
        list[Path] | None,
        Argument(metavar="[INPUT...]", help="Read the model's corpus, for excerpts."),
    ] = None,
    of: PerspectiveName = None,
    n: RowCount = 5,
    threads: Threads = -1,
) -> None:
    """List the documents that are most typical of a topic.

    Example: cptm-rs typical speeches.cptm speeches.csv --topic 3 --of Labour
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.typical(
            topic,
            of,
            n=n,
            corpus=reading.read_for_model(estimator, inputs, threads) if inputs else None,
        ),
        *reading.list_input_files(inputs or []),
    )


@app.command("frames")
@with_option_groups
def list_frames(
    model: Model,
    printing: OutputOptions,
    reading: ReadOptions,
    inputs: Annotated[
        list[Path] | None,
        Argument(metavar="[INPUT...]", help="Read the model's corpus, for --query."),
    ] = None,
    topic: Topic = None,
    query: Annotated[
        str | None, Option(metavar="WORDS", help="Compare the sentences near these words.")
    ] = None,
    words: WordCount = 10,
    long: Long = False,
    shared: Annotated[bool, Option("--shared", help="List only the shared terms.")] = False,
    between: Between = None,
    by: ByPeriod = None,
    contrast: Annotated[
        str | None, Option(metavar="COL", help="Compare this column's values instead of parties.")
    ] = None,
    control: Control = None,
    threads: Threads = -1,
) -> None:
    """List each party's distinctive words and phrases on a topic or near a word.

    Example: cptm-rs frames speeches.cptm --topic 3
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.frames(
            topic,
            query=query,
            corpus=reading.read_for_model(estimator, inputs, threads) if inputs and query else None,
            n=words,
            long=long,
            shared=shared,
            between=between or None,
            by=by,
            contrast=contrast,
            control=control,
            speaker=reading.speaker,
        ),
        *reading.list_input_files(inputs or []),
        requires_opinions=True,
    )


@app.command("concordance")
@with_option_groups
def list_concordance(
    model: Model,
    inputs: Inputs,
    printing: OutputOptions,
    reading: ReadOptions,
    word: Annotated[str | None, Option(help="Find this word or phrase.")] = None,
    concept: Annotated[str | None, Option(help="Find this concept of `concepts` instead.")] = None,
    topic: Topic = None,
    of: PerspectiveName = None,
    n: RowCount = 20,
    threads: Threads = -1,
) -> None:
    """List the sentences of the model's corpus that contain a word or phrase.

    Example: cptm-rs concordance speeches.cptm speeches.csv --word fair --topic 3 --of Labour
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.concordance(
            reading.read_for_model(estimator, inputs, threads),
            word,
            concept=concept,
            topic=topic,
            perspective=of,
            n=n,
        ),
        *reading.list_input_files(inputs),
        requires_opinions=True,
    )
