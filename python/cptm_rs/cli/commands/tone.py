"""The `tone` command."""

from typer import Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import By, Model, OutputOptions, Speaker, Topic
from cptm_rs.cli.queries import run_query

app = Typer()


@app.command("tone")
@with_option_groups
def list_tone(
    model: Model,
    printing: OutputOptions,
    by: By = None,
    topic: Topic = None,
    speaker: Speaker = None,
) -> None:
    """List how positive each party's wording is, with 95% intervals.

    Tone is valence per 100 words; with --topic, relative to that topic's mean.
    It does not tell whether a party is for or against something.

    Example: cptm-rs tone speeches.cptm --by year
    """
    run_query(
        model,
        printing,
        lambda estimator: estimator.tone(topic, by=by, speaker=speaker),
        requires_opinions=True,
    )
