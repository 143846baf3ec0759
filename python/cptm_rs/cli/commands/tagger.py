"""The commands that train and score a tagger."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cptm_rs._utils.logging import logger
from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import Force, Language, OutputOptions, Tagger
from cptm_rs.storage.output import atomic_write, validate_output_path

if TYPE_CHECKING:
    import polars as pl

app = Typer(help="Train a tagger for another language, or score one.", no_args_is_help=True)

Treebanks = Annotated[
    list[Path], Argument(help="Read these CoNLL-U files or globs.", metavar="TREEBANK...")
]


@app.command("train")
def train_tagger_file(
    treebanks: Treebanks,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Write to this file.")],
    language: Annotated[str | None, Option(help="Set the treebank's language, such as de.")] = None,
    force: Force = False,
) -> None:
    """Train a tagger, which --tagger FILE then uses.

    Example: cptm-rs tagger train pl_pdb-ud-train.conllu --language pl -o polish.tagger
    """
    from cptm_rs.readers import expand_inputs
    from cptm_rs.text import train_tagger

    validate_output_path(output, expand_inputs(treebanks), kind="tagger", force=force)
    weights = train_tagger(treebanks, language)
    with atomic_write(output, "tagger", force=force) as file:
        file.write(weights)
    logger.info(f"Wrote {output}: {len(weights) / 1e6:.1f} MB.")


@app.command("evaluate")
@with_option_groups
def score_tagger(
    treebanks: Treebanks, printing: OutputOptions, tagger: Tagger = None, language: Language = None
) -> None:
    """Score a tagger on the words of a treebank that it was not trained on.

    Example: cptm-rs tagger evaluate pl_pdb-ud-test.conllu --tagger polish.tagger
    """
    from cptm_rs.cli.printing import print_result
    from cptm_rs.readers import expand_inputs
    from cptm_rs.text import evaluate_tagger

    def compute_scores() -> pl.DataFrame:
        return evaluate_tagger(treebanks, language, tagger=tagger)

    print_result(printing, [*expand_inputs(treebanks), *filter(None, [tagger])], compute_scores)
