"""The commands that name, hide, merge and restore topics."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cptm_rs._utils.logging import logger
from cptm_rs.cli.options import Force, Model
from cptm_rs.errors import SettingError
from cptm_rs.storage.output import validate_output_path

if TYPE_CHECKING:
    from cptm_rs.estimators.lda import TopicModel

app = Typer()

CopyPath = Annotated[
    Path | None, Option("--output", "-o", help="Write a copy, and leave MODEL as it is.")
]
Topics = Annotated[list[int] | None, Argument(metavar="[TOPIC]...", help="The topics' numbers.")]


@app.command("label")
def label_topics(
    model: Model,
    table: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="Read the columns `topic` and `label` of this table."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="N=LABEL", help="Label one topic; `N=` removes its label."),
    ] = None,
    output: CopyPath = None,
    force: Force = False,
) -> None:
    """Name topics. The labels are saved in the model, and show in tables, charts and reports.

    Example: cptm-rs label speeches.cptm --set 3=Health --set "4=Foreign affairs"
    """
    if table is None and not assignments:
        raise SettingError("Give a table of labels, or --set N=LABEL.")
    with _edit_model(model, output, force, [table] if table else []) as estimator:
        if table is not None:
            estimator.set_labels(table)
        for assignment in assignments or []:
            topic, equals, text = assignment.partition("=")
            if not equals:
                raise SettingError(f"--set takes N=LABEL, such as 3=Health, not {assignment!r}.")
            estimator.set_labels({topic: text})


@app.command("hide")
def hide_topics(
    model: Model,
    topics: Topics = None,
    flagged: Annotated[
        bool, Option("--flagged", help="Hide every topic that `topics` flags.")
    ] = False,
    output: CopyPath = None,
    force: Force = False,
) -> None:
    """Leave topics out of every table, chart and report. The others keep their numbers.

    Example: cptm-rs hide speeches.cptm 2 4
    """
    if not topics and not flagged:
        raise SettingError("Give the numbers of the topics to hide, or --flagged.")
    with _edit_model(model, output, force) as estimator:
        flagged_topics = estimator.topics().drop_nulls("flag")["topic"].to_list() if flagged else []
        estimator.hide_topics([*(topics or []), *flagged_topics])


@app.command("merge")
def merge_topics(
    model: Model, topics: Topics = None, output: CopyPath = None, force: Force = False
) -> None:
    """Sum topics into one, which has the lowest of their numbers. The others keep theirs.

    Example: cptm-rs merge speeches.cptm 1 3
    """
    with _edit_model(model, output, force) as estimator:
        estimator.merge_topics(topics or [])


@app.command("restore")
def restore_topics(
    model: Model, topics: Topics = None, output: CopyPath = None, force: Force = False
) -> None:
    """Undo `hide` and `merge`, for the given topics or for all.

    Example: cptm-rs restore speeches.cptm 2
    """
    with _edit_model(model, output, force) as estimator:
        estimator.restore_topics(topics or None)


@contextmanager
def _edit_model(
    model: Path, output: Path | None, force: bool, inputs: Sequence[Path] = ()
) -> Iterator[TopicModel]:
    """Yield the model at `model`, and then save it to `output` or in place."""
    from cptm_rs.estimators.loading import load_model

    estimator, output_path = load_model(model), output or model
    validate_output_path(output_path, inputs, kind="model", force=force)
    yield estimator
    estimator.save(output_path, force=force)
    label_count = len(estimator.labels_.keys() & estimator.topic_ids_)
    summary = f"labels for {label_count:,} of {estimator.n_components_:,} topics."
    logger.info(f"Wrote {output_path}: {summary} {estimator.fitted_.edits.describe()}".rstrip())
