"""The declaration of each model parameter: type, default, validator, stored form and option.

The estimators' constructors and docstrings and the options of `fit` and `select-k` are derived from
these classes. `models.settings` resolves the defaults that depend on the corpus, and parses word
lists, tags and patterns. This module imports no library, because `cptm-rs --help` loads it.
"""

# ruff: noqa: RUF009

import textwrap
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cptm_rs._native import MAX_TOPICS
from cptm_rs._utils.validation import validate_choice, validate_integer, validate_positive
from cptm_rs.storage.output import PathLike

if TYPE_CHECKING:
    import numpy as np

type RandomState = int | np.random.Generator | np.random.RandomState | None
type Validator = Callable[[str, Any], Any]
"""Takes a parameter's name and value; returns the normalized value or raises `SettingError`."""
type StoredForm = Literal["value", "parsed_list", "omitted"]
"""How a model file stores a parameter. "parsed_list" is the `WordRules` field of the same name."""

MAX_SWEEPS = 10_000_000
MAX_RUNS = 100


@dataclass(frozen=True)
class CommandLineOption:
    """The command-line option of a parameter."""

    value_type: Any
    description: str
    flags: tuple[str, ...]
    """Empty if the flag is the parameter's name."""
    metavar: str | None
    show_default: bool
    """If False, an absent option is None, so that a command can tell whether it was given."""


def _declare_parameter(
    default: Any,
    value_type: Any,
    description: str,
    *flags: str,
    metavar: str | None = None,
    show_default: bool = False,
    validator: Validator = lambda name, value: value,
    paper_value: Any = None,
    stored_form: StoredForm = "value",
) -> Any:
    """Return a dataclass field whose option parses its argument as `value_type`.

    `paper_value`, unless None, is the parameter's default under `preset="paper"`.
    """
    metadata = {
        "option": CommandLineOption(value_type, description, flags, metavar, show_default),
        "validator": validator,
        "paper_value": paper_value,
        "stored_form": stored_form,
    }
    return field(default=default, doc=description, metadata=metadata)


def _build_integer_validator(minimum: int, maximum: int | None = None) -> Validator:
    return lambda name, value: validate_integer(name, value, minimum, maximum)


@dataclass(eq=False, repr=False)
class TopicParameters:
    """The parameters of every model."""

    n_components: int | None = _declare_parameter(
        None,
        int,
        "The number of topics. By default it grows with the corpus, up to 100.",
        "--topics",
        "-k",
        validator=_build_integer_validator(1, MAX_TOPICS),
        paper_value=100,
    )
    _: KW_ONLY
    algorithm: str = _declare_parameter(
        "gibbs",
        str,
        "'gibbs' is collapsed Gibbs sampling, initialized by stochastic CVB0. "
        "'scvb' is stochastic CVB0 alone, which is faster.",
        metavar="gibbs|scvb",
        show_default=True,
        validator=lambda name, value: validate_choice(name, value, ["gibbs", "scvb"]),
    )
    max_iter: int | None = _declare_parameter(
        None,
        int,
        "The number of Gibbs sweeps after initialization: by default 25, and up to 200 for a small "
        "corpus. With 'scvb', the number of passes: by default 20.",
        "--iterations",
        validator=_build_integer_validator(1, MAX_SWEEPS),
    )
    random_state: RandomState = _declare_parameter(
        0,
        int,
        "The random seed. The same seed gives the same model.",
        "--seed",
        show_default=True,
        validator=_build_integer_validator(0, 2**64 - 1),
    )
    n_runs: int | Literal["auto"] = field(
        default=1,
        doc="The number of seeds to fit. The most central run is kept, with each topic's "
        "replication in the others. 'auto' makes several runs of a small corpus.",
        metadata={"stored_form": "value"},
    )
    keywords: Any = _declare_parameter(
        None,
        str,
        "Labelled topics that grow from keywords: a table with the columns topic and word, 'cap' "
        "for the Comparative Agendas major topics or, in Python, a mapping of labels to words.",
        metavar="FILE|cap",
    )
    preset: str | None = _declare_parameter(
        None,
        str,
        "'paper' replaces the defaults by the CPT paper's settings.",
        metavar="paper",
        validator=lambda name, value: validate_choice(name, value, ["paper"]),
    )
    n_samples: int | None = _declare_parameter(
        None, int, "The number of sampler states to average; by default up to 10.", "--samples"
    )
    doc_topic_prior: float | None = _declare_parameter(
        None,
        float,
        "A fixed, symmetric alpha. By default alpha is learned.",
        validator=validate_positive,
    )
    topic_word_prior: float = _declare_parameter(
        0.02, float, "Beta, the prior of topic words; by default 0.02.", validator=validate_positive
    )
    topic_tags: str | Sequence[str] | None = _declare_parameter(
        None,
        str,
        "The parts of speech of topic words; by default NOUN,PROPN.",
        metavar="UPOS,...",
        stored_form="parsed_list",
    )
    min_count: int | None = _declare_parameter(
        None,
        int,
        "Drop words that occur less often. By default it grows with the corpus.",
        validator=_build_integer_validator(0),
        paper_value=6,
    )
    drop_frequent: int | None = _declare_parameter(
        None,
        int,
        "Drop the N most frequent words; by default 0.",
        metavar="N",
        validator=_build_integer_validator(0),
        paper_value=100,
    )
    drop_widespread: int | None = _declare_parameter(
        None,
        int,
        "Drop the N words that occur in the most documents, instead of the boilerplate.",
        metavar="N",
        validator=_build_integer_validator(0),
        paper_value=100,
    )
    stop_words: PathLike | Iterable[str] | None = _declare_parameter(
        None, Path, "Words to drop: a file or, in Python, a list.", stored_form="parsed_list"
    )
    keep_words: PathLike | Iterable[str] | None = _declare_parameter(
        None,
        str,
        "Words that no filter drops, separated by commas or spaces, or a file of them.",
        metavar="WORDS|FILE",
        stored_form="parsed_list",
    )
    drop_names: bool | None = _declare_parameter(
        None,
        bool,
        "Drop the corpus's speaker and party names; on by default.",
        "--drop-names/--keep-names",
        paper_value=False,
    )
    join_names: bool | None = _declare_parameter(
        None,
        bool,
        "Count a recurring name of several words, such as Hong Kong, as one term; on by default.",
        "--join-names/--split-names",
        paper_value=False,
    )
    chunks: str | Sequence[str] | None = _declare_parameter(
        None,
        str,
        "Topics of phrases: nouns, nouns-verbs, adjectives-nouns, adjectives-nouns-verbs, "
        "words, or a tag pattern such as '<ADJ>*<NOUN>+'.",
        metavar="NAME|PATTERN",
    )
    select: int | float | str | None = _declare_parameter(
        None,
        str,
        "Keep the topic words of highest variance, such as 1000 or 30%.",
        metavar="N|SHARE",
    )
    select_by: str | None = _declare_parameter(
        None,
        str,
        "The normalization of the variance that select uses; by default mean.",
        metavar="none|mean|ratio|probabilities",
    )
    keep_columns: str | Sequence[str] | None = _declare_parameter(
        None,
        list[str],
        "Store a metadata column that may contain free text.",
        "--keep-column",
        metavar="COL",
    )
    n_jobs: int | None = field(
        default=-1,
        doc="The number of threads; -1 uses every core.",
        metadata={"stored_form": "omitted"},
    )


@dataclass(eq=False, repr=False, kw_only=True)
class OpinionParameters(TopicParameters):
    """The additional parameters of the cross-perspective model."""

    opinion_tags: str | Sequence[str] | None = _declare_parameter(
        None,
        str,
        "The parts of speech of opinion words; by default ADJ.",
        metavar="UPOS,...",
        stored_form="parsed_list",
    )
    opinion_word_prior: float = _declare_parameter(
        0.02, float, "The prior of opinion words; by default 0.02.", validator=validate_positive
    )
    negation: bool | None = _declare_parameter(
        None, bool, 'Count "not fair" as a separate word; on by default.', paper_value=False
    )
    shrink: bool | None = _declare_parameter(
        None, bool, "Shrink opinions toward the pooled opinion; on by default.", paper_value=False
    )
    dictionary: Any = _declare_parameter(
        None,
        Path,
        "Further two-sided scales for positions: a table with the columns scale, side and word.",
        stored_form="omitted",
    )


def document_parameters[Model: TopicParameters](cls: type[Model]) -> type[Model]:
    """Append a NumPy-style section of all parameters to the docstring of `cls`."""
    types = {
        name: annotation
        for base in (TopicParameters, OpinionParameters)
        for name, annotation in get_annotations(base, format=Format.STRING).items()
    }
    lines = [cls.__doc__ or "", "", "Parameters", "----------"]
    for parameter in fields(cls):
        lines.append(f"{parameter.name} : {types[parameter.name]}, default={parameter.default!r}")
        lines += ("    " + line for line in textwrap.wrap(parameter.doc or "", 84))
    cls.__doc__ = "\n".join(lines)
    return cls
