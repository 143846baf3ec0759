"""The `validate stability` command."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from cptm_rs.cli.checks import ResultOptions, run_check
from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import Inputs, Model, Ray, ReadOptions, Seed, Threads

if TYPE_CHECKING:
    from cptm_rs.validation import Result

app = Typer()


class Transfer(StrEnum):
    inference = "inference"
    svm = "svm"


@app.command("stability")
@with_option_groups
def validate_stability(
    model: Model,
    inputs: Inputs,
    reading: ReadOptions,
    result_options: ResultOptions,
    chunks: Annotated[
        list[str] | None,
        Option(metavar="NAME|PATTERN|none", help="Compare this chunking. Repeat it for more."),
    ] = None,
    select: Annotated[
        list[str] | None,
        Option(
            metavar="N|SHARE|none", help="Compare this selection by variance. Repeat it for more."
        ),
    ] = None,
    select_by: Annotated[
        list[str] | None,
        Option(
            metavar="none|mean|ratio|probabilities",
            help="Compare this normalization of the variance. Repeat it for more.",
        ),
    ] = None,
    topics: Annotated[
        int | None,
        Option("--topics", "-k", help="Fit this many topics. The default is the model's number."),
    ] = None,
    transfer: Annotated[
        Transfer, Option(help="Apply the training part's topics to the test part by this method.")
    ] = Transfer.inference,
    repeats: Annotated[int, Option(help="Use this many random splits.")] = 10,
    test_share: Annotated[
        float, Option(help="Put this share of the documents in the test part.")
    ] = 0.2,
    floor: Annotated[
        bool, Option(help="Also score shuffled tokens, which doubles the time.")
    ] = True,
    seed: Seed = 0,
    threads: Threads = -1,
    ray: Ray = None,
) -> None:
    """Check whether other documents give the same topics.

    INPUT is split, and both parts are fitted with MODEL's settings. Each combination of --chunks,
    --select and --select-by is a feature set. `--table topics` gives each topic's stability.

    Example: cptm-rs validate stability speeches.cptm speeches.csv --chunks none --chunks nouns
    """

    from cptm_rs import validation
    from cptm_rs.estimators.loading import load_model
    from cptm_rs.validation.topic_stability.index import CHECK

    def compute_result() -> Result:
        estimator = load_model(model, threads)
        if topics is not None:
            estimator.n_components = topics
        read_options, metadata = reading, estimator.fitted_.metadata
        if reading.merge_by is None and metadata.merge_by is not None:
            perspective = reading.perspective or list(metadata.perspective_columns)
            read_options = replace(reading, merge_by=metadata.merge_by, perspective=perspective)
        choices = {
            "chunks": _parse_optional_values(chunks),
            "select": _parse_optional_values(select),
            "select_by": select_by,
        }
        return validation.stability(
            estimator,
            estimator.read(inputs, ray=ray, **read_options.to_dict()),
            features=validation.feature_grid(
                **{name: values for name, values in choices.items() if values}
            ),
            transfer=transfer.value,
            n_repeats=repeats,
            test_share=test_share,
            floor=floor,
            random_state=seed,
            ray=ray,
        )

    run_check(
        result_options, reading.list_input_files(inputs, model), compute_result, CHECK.table_names
    )


def _parse_optional_values(values: list[str] | None) -> list[Any]:
    """Return `values` with "none" replaced by None."""
    return [None if value.lower() == "none" else value for value in values or []]
