"""The commands that check a model against the user's files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from cptm_rs._utils.logging import logger
from cptm_rs.cli.checks import ResultOptions, run_model_check
from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import (
    By,
    Control,
    Date,
    DateOrder,
    HeldOut,
    Inputs,
    Model,
    OutputOptions,
    Ray,
    ReadOptions,
    Seed,
    Threads,
    Topic,
)
from cptm_rs.cli.queries import run_query
from cptm_rs.errors import SettingError
from cptm_rs.storage.output import validate_output_path

if TYPE_CHECKING:
    from cptm_rs.validation import Result

app = Typer()

TopWords = Annotated[int, Option("--words", "-n", help="Represent a topic by this many top words.")]


@app.command("fit")
@with_option_groups
def validate_fit(
    model: Model,
    inputs: Inputs,
    result_options: ResultOptions,
    reading: ReadOptions,
    refit: Annotated[
        bool | None,
        Option(
            help="Split INPUT and fit new chains. This is the default if INPUT has no new text."
        ),
    ] = None,
    chains: Annotated[int, Option(help="Refit this many chains.")] = 3,
    held_out: HeldOut = 0.1,
    seed: Seed = 0,
    threads: Threads = -1,
    ray: Ray = None,
) -> None:
    """Measure held-out perplexity and the agreement between chains.

    New text scores the model itself. The model's own corpus is split, and chains with the model's
    settings are fitted to one part and scored on the other.

    Example: cptm-rs validate fit speeches.cptm speeches.csv
    """
    from cptm_rs import validation
    from cptm_rs.validation.model_fit import CHECK

    def compute_result(estimator: Any) -> Result:
        texts = estimator.read(inputs, ray=ray, **reading.to_dict())
        return validation.fit(
            estimator,
            texts,
            refit=refit,
            n_chains=chains,
            held_out=held_out,
            random_state=seed,
            ray=ray,
        )

    run_model_check(
        model,
        result_options,
        reading.list_input_files(inputs),
        CHECK.table_names,
        compute_result,
        threads,
    )


@app.command("coherence")
@with_option_groups
def validate_coherence(
    model: Model,
    inputs: Inputs,
    result_options: ResultOptions,
    reading: ReadOptions,
    words: TopWords = 10,
    window: Annotated[
        int, Option(help="Use windows of this many topic words; 0 uses whole documents.")
    ] = 10,
    seed: Seed = 0,
    threads: Threads = -1,
) -> None:
    """Check whether each topic's top words co-occur in a reference corpus.

    Example: cptm-rs validate coherence speeches.cptm speeches.csv
    """
    from cptm_rs import validation
    from cptm_rs.validation.topic_coherence import CHECK

    def compute_result(estimator: Any) -> Result:
        reference = estimator.read(inputs, **reading.to_dict())
        return validation.coherence(estimator, reference, n=words, window=window, random_state=seed)

    run_model_check(
        model,
        result_options,
        reading.list_input_files(inputs),
        CHECK.table_names,
        compute_result,
        threads,
    )


@app.command("topics")
@with_option_groups
def validate_topics(
    model: Model,
    inputs: Inputs,
    result_options: ResultOptions,
    reading: ReadOptions,
    code: Annotated[str, Option(metavar="COL", help="Read the codes from this column.")] = "code",
    group: Annotated[
        str | None, Option(metavar="COL", help="Texts that share this value share a fold.")
    ] = None,
    names: Annotated[
        Path | None, Option(help="Read the names of the codes from this table.")
    ] = None,
    reference: Annotated[
        list[Path] | None,
        Option(
            metavar="INPUT", help="Measure topic quality on this corpus instead of the coded texts."
        ),
    ] = None,
    labelled: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Write a copy of the model with the codes as topic labels."),
    ] = None,
    words: TopWords = 10,
    folds: Annotated[int, Option(help="Cross-validate with this many folds.")] = 5,
    repeats: Annotated[int, Option(help="Repeat the cross-validation this many times.")] = 10,
    seed: Seed = 0,
    threads: Threads = -1,
) -> None:
    """Check whether the topics cover a coding scheme and predict its codes.

    Example: cptm-rs validate topics speeches.cptm questions.csv --code cap_major
    """
    from cptm_rs import validation
    from cptm_rs.validation.coded_topics import CHECK

    input_files = reading.list_input_files([*inputs, *(reference or [])], names)
    if labelled is not None:
        validate_output_path(
            labelled, [model, *input_files], kind="model", force=result_options.force
        )
        if labelled.resolve() in [
            path.resolve() for path in (result_options.save, result_options.output) if path
        ]:
            raise SettingError("--labelled, --save and --output must be different files.")

    def compute_result(estimator: Any) -> Result:
        result = validation.topics(
            estimator,
            estimator.read(inputs, **reading.to_dict()),
            code=code,
            group=group,
            names=names,
            reference=estimator.read(reference, text=reading.text) if reference else None,
            n=words,
            n_folds=folds,
            n_repeats=repeats,
            random_state=seed,
        )
        if labelled is not None:
            estimator.set_labels(validation.topic_labels(result))
            estimator.save(labelled, force=result_options.force)
            logger.info(f"Wrote {labelled}.")
        return result

    run_model_check(model, result_options, input_files, CHECK.table_names, compute_result, threads)


@app.command("opinions")
@with_option_groups
def validate_opinions(
    model: Model,
    inputs: Inputs,
    result_options: ResultOptions,
    reading: ReadOptions,
    threads: Threads = -1,
) -> None:
    """Check whether the opinions attribute texts to their known party.

    Example: cptm-rs validate opinions speeches.cptm manifestos.csv --perspective party
    """
    from cptm_rs import validation
    from cptm_rs.validation.attribution import CHECK

    def compute_result(estimator: Any) -> Result:
        texts = estimator.read(inputs, **reading.to_dict())
        return validation.opinions(
            estimator, texts, date=reading.date, date_order=reading.date_order
        )

    run_model_check(
        model,
        result_options,
        reading.list_input_files(inputs),
        CHECK.table_names,
        compute_result,
        threads,
    )


@app.command("positions")
@with_option_groups
def validate_positions(
    model: Model,
    experts: Annotated[
        Path, Argument(metavar="SCORES", help="Read the CHES trend file, or any table of parties.")
    ],
    result_options: ResultOptions,
    score: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="Use these columns. The default is lrgen, lrecon, galtan and eu_position, or all.",
        ),
    ] = None,
    party: Annotated[
        str | None,
        Option(metavar="COL", help="Read the party from this column. The default is `party`."),
    ] = None,
    by: By = None,
    rename: Annotated[
        Path | None, Option(help="Map the experts' party names to the model's with this table.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COL=A,B", help="Keep these rows, as in country=10.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="YEAR", help="Use surveys from this year on.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="YEAR", help="Use surveys up to and including this year.")
    ] = None,
    date: Date = "date",
    date_order: DateOrder = None,
    dimensions: Annotated[int, Option(help="Select the best of this many dimensions.")] = 5,
    method: Annotated[
        str | None, Option(metavar="scaling|pca", help="This is the same option as in `positions`.")
    ] = None,
    anchors: Annotated[
        tuple[str, str] | None,
        Option(metavar="LOW HIGH", help="This is the same option as in `positions`."),
    ] = None,
    topic: Topic = None,
    control: Control = None,
    permutations: Annotated[int, Option(help="Use this many permutations in the test.")] = 9999,
    seed: Seed = 0,
) -> None:
    """Correlate the parties' positions with expert scores.

    Example: cptm-rs validate positions speeches.cptm ches.csv --rename names.csv
    """
    from cptm_rs import validation
    from cptm_rs.validation.expert_scores import CHECK

    def compute_result(estimator: Any) -> Result:
        return validation.positions(
            estimator,
            experts,
            scores=score,
            party=party,
            by=by,
            rename=rename,
            where=where,
            since=since,
            until=until,
            date=date,
            date_order=date_order,
            n_dimensions=dimensions,
            n_permutations=permutations,
            random_state=seed,
            method=method,
            anchors=anchors,
            topic=topic,
            control=control,
        )

    input_files = ReadOptions().list_input_files([experts], rename)
    run_model_check(model, result_options, input_files, CHECK.table_names, compute_result)


@app.command("intrusion-sheet")
@with_option_groups
def write_intrusion_sheet(
    model: Model,
    printing: OutputOptions,
    words: TopWords = 5,
    items: Annotated[int, Option(help="Write this many items per topic.")] = 1,
    seed: Seed = 0,
) -> None:
    """Write a word intrusion sheet, on which coders name the intruder.

    Example: cptm-rs validate intrusion-sheet speeches.cptm -o sheet.csv
    """
    from cptm_rs import validation

    run_query(
        model,
        printing,
        lambda estimator: validation.intrusion_sheet(
            estimator, n=words, n_items=items, random_state=seed
        ),
    )


@app.command("intrusion")
@with_option_groups
def validate_intrusion(
    model: Model,
    sheets: Annotated[
        list[Path], Argument(metavar="SHEET...", help="Read these sheets, one per coder.")
    ],
    result_options: ResultOptions,
) -> None:
    """Score filled-in word-intrusion sheets.

    Example: cptm-rs validate intrusion speeches.cptm anna.csv ben.xlsx
    """
    from cptm_rs import validation
    from cptm_rs.validation.word_intrusion import CHECK

    input_files = ReadOptions().list_input_files(sheets)
    run_model_check(
        model,
        result_options,
        input_files,
        CHECK.table_names,
        lambda estimator: validation.intrusion(estimator, input_files),
    )
