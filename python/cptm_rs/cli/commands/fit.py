"""The commands that read a corpus and write a file."""

import inspect
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from cptm_rs._utils.logging import logger
from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.fit_options import OpinionOptions, TopicOptions, get_specified_options
from cptm_rs.cli.options import Clean, Force, Inputs, Language, Ray, ReadOptions, Tagger, Threads
from cptm_rs.cli.reporting import write_report_file
from cptm_rs.errors import SettingError
from cptm_rs.storage.output import lock_output, remove_partials, validate_output_path

if TYPE_CHECKING:
    from cptm_rs.corpus import Corpus

app = Typer()


@app.command("fit")
@with_option_groups
def fit_model(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Write to this file.")],
    topics: TopicOptions,
    reading: ReadOptions,
    opinions: OpinionOptions,
    language: Language = None,
    tagger: Tagger = None,
    clean: Clean = True,
    lda: Annotated[bool, Option("--lda", help="Fit topics alone, even with perspectives.")] = False,
    runs: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Fit N seeds, keep the most central run, and store how well each topic "
            "replicates. By default 5 or 3 for a small corpus, and otherwise 1.",
        ),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="HTML", help="Also write the report, with passages.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Resume from the checkpoint of the same command.")
    ] = False,
    checkpoint_every: Annotated[
        float, Option(metavar="SECONDS", help="Write MODEL.checkpoint at this interval.")
    ] = 60,
    checkpoint: Annotated[bool, Option(help="Write checkpoints, which --resume needs.")] = True,
    ray: Ray = None,
    threads: Threads = -1,
    force: Force = False,
) -> None:
    """Fit topics and opinions or, without a perspective, topics alone.

    Example: cptm-rs fit speeches.csv --perspective party -k 50 -o speeches.cptm
    """
    from cptm_rs.distributed import cluster
    from cptm_rs.estimators.cpt import OpinionModel
    from cptm_rs.estimators.lda import TopicModel
    from cptm_rs.models.sampling.checkpoint import Checkpoint, get_checkpoint_path

    input_files = reading.list_input_files(
        inputs, tagger, topics.stop_words, topics.keep_words, topics.keywords, opinions.dictionary
    )
    validate_output_path(output, input_files, kind="model", force=force)
    if report is not None:
        validate_output_path(report, input_files, kind="report", force=force)
        if report.expanduser().resolve() == output.expanduser().resolve():
            raise SettingError("--report and --output must be different files.")
    settings: dict[str, Any] = get_specified_options(topics) | {"n_jobs": threads}
    settings["n_runs"] = "auto" if runs is None else runs
    TopicModel(**settings).validate()
    if resume and not checkpoint:
        raise SettingError("--resume needs a checkpoint; omit --no-checkpoint.")
    if ray is not None:
        cluster.connect_cluster(ray)

    def read_corpus() -> Corpus:
        return reading.read(
            inputs, language=language, tagger=tagger, clean=clean, n_jobs=threads, ray=ray
        )

    checkpoint_file = Checkpoint(
        get_checkpoint_path(output),
        resume=resume,
        every=checkpoint_every,
        inputs=input_files,
        force=force,
    )
    with lock_output(output), checkpoint_file if checkpoint else nullcontext() as active_checkpoint:
        read_options = reading.to_dict() | {"language": language, "tagger": tagger, "clean": clean}
        fit_options = vars(topics) | vars(opinions) | {"lda": lda, "runs": runs}
        defaults = _get_option_defaults(fit_model)
        corpus = (
            active_checkpoint.corpus(read_corpus, read_options, fit_options, defaults)
            if active_checkpoint
            else read_corpus()
        )
        _log_cleaned_rows(corpus)
        _log_dropped_rows(corpus)
        has_opinions = corpus.perspectives and not lda
        if not has_opinions and get_specified_options(opinions):
            option_name = min(get_specified_options(opinions)).replace("_", "-")
            raise SettingError(f"--{option_name} needs --perspective.")
        model = (
            OpinionModel(**settings, **get_specified_options(opinions))
            if has_opinions
            else TopicModel(**settings)
        )
        model.fit(corpus, checkpoint=active_checkpoint, ray=ray).save(output, force=force)
        remove_partials(output)
    perspectives = (
        f", {_format_count(len(corpus.perspectives), 'perspective')}" if has_opinions else ""
    )
    logger.info(
        f"Wrote {output}: {_format_count(model.n_components_, 'topic')}{perspectives}, "
        f"{_format_count(len(corpus), 'document')}, "
        f"{model.fitted_.document_lengths.sum():,} topic-word tokens, "
        f"vocabulary of {_format_count(len(model.vocabulary_), 'word')}."
    )
    if report is not None:
        write_report_file(model, report, reading, corpus=corpus, title=output.stem, force=force)


@app.command("prepare")
@with_option_groups
def prepare_corpus(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="CORPUS", help="Write to this file.")],
    reading: ReadOptions,
    language: Language = None,
    tagger: Tagger = None,
    clean: Clean = True,
    ray: Ray = None,
    threads: Threads = -1,
    force: Force = False,
) -> None:
    """Read and tag once. The result is an INPUT of any command.

    Example: cptm-rs prepare speeches.csv --perspective party -o speeches.corpus
    """
    from cptm_rs.cli.printing import print_table

    validate_output_path(
        output, reading.list_input_files(inputs, tagger), kind="corpus", force=force
    )
    corpus = reading.read(
        inputs, language=language, tagger=tagger, clean=clean, n_jobs=threads, ray=ray
    )
    corpus.save(output, force=force)
    summary = corpus.summary()
    print_table(summary.with_columns(summary["perspective"].fill_null("(none)")), sys.stdout)
    _log_cleaned_rows(corpus)
    _log_dropped_rows(corpus)
    corpus.log_duplicates()
    if empty_row_count := int((corpus.tokens.lengths == 0).sum()):
        logger.warning(f"Kept rows that have no text: {empty_row_count:,}.")
    logger.info(
        f"Wrote {output}: {_format_count(len(corpus), 'document')}, "
        f"language {corpus.language or 'unknown'}."
    )


def _get_option_defaults(command: Callable[..., None]) -> dict[str, Any]:
    parameters = inspect.signature(command).parameters.values()
    return {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.default is not parameter.empty
    }


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _log_cleaned_rows(corpus: Corpus) -> None:
    if corpus.cleaned:
        counts = ", ".join(f"{cause} ({count:,})" for cause, count in corpus.cleaned.items())
        logger.info(f"Cleaned rows with {counts}. --no-clean keeps the text as it is.")


def _log_dropped_rows(corpus: Corpus) -> None:
    for reason, count in corpus.dropped.items():
        logger.info(f"Left out {reason}: {count:,}.")
