"""The command that chooses the number of topics."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from cptm_rs.cli.checks import ResultOptions, run_check
from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.fit_options import TopicOptions, get_specified_options
from cptm_rs.cli.options import Clean, HeldOut, Inputs, Language, Ray, ReadOptions, Tagger, Threads
from cptm_rs.errors import SettingError

if TYPE_CHECKING:
    from cptm_rs.validation import Result

app = Typer()


@dataclass(frozen=True)
class _TopicRangeOptions(TopicOptions):  # type: ignore[misc]
    """The topic options, with -k taking several values."""

    n_components: Annotated[
        list[str] | None,
        Option(
            "--topics",
            "-k",
            metavar="K,K,...|FROM:TO:STEP",
            help="Compare these numbers of topics. The default is a range around the K of `fit`.",
        ),
    ] = None


@app.command("select-k")
@with_option_groups
def select_k(
    inputs: Inputs,
    topics: _TopicRangeOptions,
    result_options: ResultOptions,
    reading: ReadOptions,
    held_out: HeldOut = 0.1,
    stability: Annotated[
        int, Option(metavar="N", help="Add the stability index, over N splits. It is slow.")
    ] = 0,
    language: Language = None,
    tagger: Tagger = None,
    clean: Clean = True,
    threads: Threads = -1,
    ray: Ray = None,
) -> None:
    """Compare numbers of topics, and recommend one.

    Example: cptm-rs select-k speeches.csv -k 25,50,100,200
    """
    from cptm_rs import validation
    from cptm_rs.estimators.lda import TopicModel
    from cptm_rs.validation.topic_count import CHECK, choose_algorithm

    ks = [k for text in topics.n_components or [] for k in _parse_topic_counts(text)]
    parameters = get_specified_options(topics)
    parameters.pop("n_components", None)
    if parameters.keys().isdisjoint({"algorithm", "max_iter", "n_samples", "preset"}):
        parameters["algorithm"] = choose_algorithm(stability)
    model = TopicModel(**parameters, n_jobs=threads)
    model.validate()

    def compute_result() -> Result:
        corpus = reading.read(
            inputs, language=language, tagger=tagger, clean=clean, n_jobs=threads, ray=ray
        )
        return validation.select_k(
            corpus,
            ks or None,
            model=model,
            held_out=held_out,
            stability=stability,
            random_state=topics.random_state,
            ray=ray,
        )

    input_files = reading.list_input_files(inputs, tagger, topics.stop_words, topics.keep_words)
    run_check(result_options, input_files, compute_result, CHECK.table_names)


def _parse_topic_counts(text: str) -> list[int]:
    """Parse a list such as "25,50" or an inclusive range such as "10:100:10"."""
    if span := re.fullmatch(r"(\d{1,5}):(\d{1,5}):([1-9]\d{0,4})", text):
        first, last, step = map(int, span.groups())
        if first <= last:
            return list(range(first, last + 1, step))
    elif re.fullmatch(r"\d{1,9}([, ]+\d{1,9})*", text):
        return [int(number) for number in re.findall(r"\d+", text)]
    raise SettingError(f"-k takes numbers such as 25,50,100 or 10:100:10, not {text!r}.")
