"""Arguments and options that several commands share."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cptm_rs.errors import SettingError

if TYPE_CHECKING:
    from cptm_rs.corpus import Corpus

Model = Annotated[Path, Argument(help="Use this model from `cptm-rs fit`.", metavar="MODEL")]
Inputs = Annotated[
    list[Path],
    Argument(help="Read these files, directories, globs or prepared corpora.", metavar="INPUT..."),
]
Threads = Annotated[
    int, Option(help="Use this many threads; -1 uses every core. Results do not depend on it.")
]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Ray cluster. Results do not depend on it."),
]
WordCount = Annotated[int, Option("--words", "-n", help="Show this many words.")]
Seed = Annotated[int, Option(help="Use this random seed. The same seed gives the same result.")]
Topic = Annotated[int | None, Option(help="Select the topic with this index, starting at 0.")]
Date = Annotated[str, Option(metavar="COL", help="Read the date from this column.")]
DateOrder = Annotated[
    str | None, Option(metavar="dmy|mdy", help="Read dates such as 03/04/2015 in this order.")
]
Long = Annotated[
    bool, Option("--long", help="Print one row per word, with its probability and score.")
]

Force = Annotated[
    bool, Option("--force", help="Replace a file that is not an earlier output of this kind.")
]
Quiet = Annotated[
    bool, Option("--quiet", "-q", help="Hide progress and notices, but not warnings.")
]
By = Annotated[
    list[str] | None,
    Option("--by", metavar="COL", help="Subdivide the parties by this column, speaker or year."),
]
ByPeriod = Annotated[
    list[str] | None,
    Option("--by", metavar="COL", help="Compare separately in each value of a column, or year."),
]
Between = Annotated[
    list[str] | None, Option(metavar="NAME", help="Compare only these; give two or more.")
]
EachTopic = Annotated[bool, Option("--each-topic", help="Compute this for every topic.")]
Control = Annotated[
    str | None, Option(metavar="COL", help="Compare only within each value of a column, or year.")
]
Speaker = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="Treat this column's values as independent units; `id` makes each row one.",
    ),
]
Language = Annotated[
    str | None, Option(help="Set the language, en or nl. By default it is detected.")
]
Tagger = Annotated[
    str | None,
    Option(metavar="none|spacy:MODEL|FILE", help="Use this tagger instead of the built-in one."),
]
Clean = Annotated[
    bool, Option(help="Remove markup, links and remarks, and repair encodings and broken words.")
]
HeldOut = Annotated[float, Option(metavar="SHARE", help="Hold out this share of the documents.")]


def select_topics(topic: int | None, each_topic: bool) -> int | str | None:
    """Return the `topic` argument that --topic and --each-topic stand for."""
    if each_topic and topic is not None:
        raise SettingError("Give --topic or --each-topic, not both.")
    return "each" if each_topic else topic


class OutputFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    latex = "latex"
    markdown = "markdown"


class Ranking(StrEnum):
    probability = "probability"
    distinctiveness = "distinctiveness"


@dataclass(frozen=True)
class OutputOptions:
    """The options of every command that prints a table."""

    format: Annotated[
        OutputFormat | None,
        Option(
            case_sensitive=False,
            help="The default is a table, or follows the suffix of --output: .csv, .json, "
            ".parquet, .xlsx, .tex or .md.",
        ),
    ] = None
    output: Annotated[Path | None, Option("--output", "-o", help="Write to this file.")] = None
    force: Force = False
    columns: Annotated[
        str | None, Option(metavar="COL,...", help="Keep only these columns, in this order.")
    ] = None


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `Corpus.read` that apply to new text as well."""

    text: Annotated[str, Option(metavar="COL", help="Read the text from this column.")] = "text"
    perspective: Annotated[
        list[str] | None,
        Option(
            metavar="COL", help="Read the party from this column. Repeat it to combine columns."
        ),
    ] = None
    merge_by: Annotated[
        str | None,
        Option(metavar="COL", help="Join rows that share this value within a perspective."),
    ] = None
    id: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Read ids from this column. The default is `id`, or else the row number.",
        ),
    ] = None
    speaker: Annotated[
        str | None,
        Option(metavar="COL", help="Read the speaker from this column. The default is `speaker`."),
    ] = None
    encoding: Annotated[
        str | None, Option(help="Decode text files with this encoding. By default it is detected.")
    ] = None
    sheet: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Read this sheet of a workbook. Repeat it for several."),
    ] = None
    lines: Annotated[
        str | None,
        Option(
            metavar="plain|mallet",
            help="Read one document per line; MALLET's lines start with an id and a label.",
        ),
    ] = None
    keep_chair: Annotated[
        bool, Option("--keep-chair", help="Keep the chair's turns in proceedings.")
    ] = False
    where: Annotated[
        list[str] | None,
        Option(metavar="COL=A,B", help="Keep the rows with these values; COL!=A,B excludes them."),
    ] = None
    since: Annotated[str | None, Option(metavar="DATE", help="Keep rows from this date on.")] = None
    until: Annotated[
        str | None, Option(metavar="DATE", help="Keep rows up to and including this date.")
    ] = None
    date: Date = "date"
    date_order: DateOrder = None
    rename: Annotated[
        Path | None, Option(help="Rename perspectives with this table of old and new names.")
    ] = None
    period: Annotated[
        str | None,
        Option(metavar="year|quarter|month|FILE", help="Add a `period` column; FILE lists terms."),
    ] = None
    join: Annotated[
        Path | None, Option(help="Add this table's columns, matched by party and date.")
    ] = None
    min_words: Annotated[int, Option(help="Exclude perspectives with fewer words than this.")] = 0

    def to_dict(self) -> dict[str, Any]:
        """Return the keyword arguments of `Corpus.read`. Checkpoints store these keys."""
        return {
            "text": self.text,
            "perspective": self.perspective,
            "merge_by": self.merge_by,
            "id": self.id,
            "speaker": self.speaker,
            "encoding": self.encoding,
            "sheet": self.sheet,
            "lines": self.lines,
            "keep_chair": self.keep_chair,
            "where": self.where,
            "since": self.since,
            "until": self.until,
            "date": self.date,
            "date_order": self.date_order,
            "rename": self.rename,
            "period": self.period,
            "join": self.join,
            "min_words": self.min_words,
        }

    def read(self, inputs: list[Path], **extra_options: Any) -> Corpus:
        """Read `inputs` with these options and further keyword arguments of `Corpus.read`."""
        from cptm_rs.corpus import Corpus

        return Corpus.read(inputs, **(self.to_dict() | extra_options))

    def read_for_model(self, estimator: Any, inputs: list[Path], thread_count: int) -> Corpus:
        """Read `inputs` with the estimator's tagger, and set its `n_jobs` to `thread_count`."""
        estimator.n_jobs = thread_count
        corpus: Corpus = estimator.read(inputs, **self.to_dict())
        return corpus

    def list_input_files(
        self, inputs: list[Path], *other_paths: Path | str | None
    ) -> list[Path | str]:
        """Return every path that a command reads, so that no output overwrites one."""
        from cptm_rs.readers import expand_inputs

        return [
            *expand_inputs(inputs),
            *filter(None, [self.rename, self.period, self.join, *other_paths]),
        ]
