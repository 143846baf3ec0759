"""Time every command, as a process, and the main API calls, on three inputs.

    python -m benches.pipeline.commands DATA [small] [lords] [reuters] [--only REGEX]

The inputs are 300 speeches of the Lords, all 64,716, and the Reuters articles, whose perspective is
their first place. Each figure is one run, in seconds. An API call gets a freshly loaded model.
"""

import compileall
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from benches.workloads import LORDS

SETUP_COMMANDS = [
    "prepare raw --perspective party -o corpus",
    "fit raw --perspective party -o model",
]
COMMANDS = [
    "--help",
    *SETUP_COMMANDS,
    "topics model",
    "opinions model --topic 1",
    "opinions model --query market",
    "opinions model",
    "shares model --by year",
    "contested model",
    "contested model --of words",
    "frames model --topic 1",
    "frames model corpus --query market",
    "tone model",
    "dropped model",
    "distances model",
    "positions model",
    "poles model",
    "infer model raw -o out.parquet",
    "attribute model corpus -o out.parquet",
    "typical model corpus --topic 1",
    "concordance model corpus --word high",
    "label model --set 1=Named -o other",
    "hide model --flagged -o other",
    "merge model 0 1 -o merged",
    "topics merged",
    "restore merged -o other",
    "fit corpus --runs 1 -o other",
    "fit corpus --runs 3 -o other",
    "fit corpus --runs 1 --keywords cap -o other",
    "report model -o out.html",
    "report model --corpus corpus -o out.html",
    "chart model attention --topic 1 -o out.pdf",
    "export model -o results",
    "replay model",
    "validate coherence model corpus --save saved.json",
    "validate show saved.json",
    "validate opinions model unseen",
    "validate positions model experts.csv --score score",
    "validate topics model coded --code cap_major --repeats 2",
    "validate intrusion-sheet model -o sheet.csv",
    "validate intrusion model answers.csv",
    "validate fit model corpus --chains 1",
    "validate stability model corpus --repeats 1 --no-floor",
    "select-k corpus -k 10,20",
]
SPEECH_COMMANDS = [
    "contested model --by year",
    "distances model --by year",
    "opinions model --by year",
    "frames model --topic 1 --by year",
    "effects model --formula party+year",
    "positions model --by speaker",
    "polarization model",
    "polarization model --each-topic --trend",
    "trends model",
]
"""They need speakers and several years, which the Reuters articles lack."""
TAGGER_COMMANDS = ["tagger train treebank -o tagger", "tagger evaluate treebank"]
"""They read the EWT's development set, whatever the input."""
CALLS: dict[str, Callable[[Any, cptm.Corpus], object]] = {
    "Corpus.read(raw)": lambda *_: cptm.Corpus.read("raw.parquet", perspective="party"),
    "Corpus.read(corpus)": lambda *_: cptm.Corpus.read("corpus"),
    "corpus.save": lambda _, corpus: corpus.save("other.corpus"),
    "CPT().fit": lambda _, corpus: cptm.CPT().fit(corpus),
    "CPT(n_runs=3).fit": lambda _, corpus: cptm.CPT(n_runs=3).fit(corpus),
    'CPT(keywords="cap").fit': lambda _, corpus: cptm.CPT(keywords="cap").fit(corpus),
    "load": lambda *_: cptm.load("model"),
    "save": lambda model, _: model.save("other"),
    "topic_word_, doc_topic_": lambda model, _: (model.topic_word_, model.doc_topic_),
    "opinion_word": lambda model, _: model.opinion_word(model.perspectives_[0]),
    "topics()": lambda model, _: model.topics(),
    "hide_topics()": lambda model, _: model.hide_topics(0),
    "merge_topics()": lambda model, _: model.merge_topics([0, 1]),
    "opinions(query=)": lambda model, _: model.opinions(query="market"),
    "shares()": lambda model, _: model.shares(),
    "contested()": lambda model, _: model.contested(),
    "frames(1)": lambda model, _: model.frames(topic=1),
    "tone()": lambda model, _: model.tone(),
    "positions()": lambda model, _: model.positions(),
    "transform([text])": lambda model, _: model.transform(["Prices rose in a weak market."]),
    "attribute([text])": lambda model, _: model.attribute(["Prices rose in a weak market."]),
    "transform(corpus)": lambda model, corpus: model.transform(corpus),
    "perplexity(corpus)": lambda model, corpus: model.perplexity(corpus),
}


def read_reuters(data: Path) -> pl.DataFrame:
    articles = pl.read_parquet(data / "reuters21578" / "articles.parquet")
    country = pl.col("places").str.extract(r"([a-z-]+)")
    return articles.with_columns(party=pl.when(pl.len().over(country) >= 200).then(country))


INPUTS: dict[str, Callable[[Path], pl.DataFrame]] = {
    "small": lambda data: pl.read_parquet(data / LORDS).sample(300, seed=0),
    "lords": lambda data: pl.read_parquet(data / LORDS),
    "reuters": read_reuters,
}


def run_command(command: str, files: dict[str, Path]) -> None:
    arguments = [files.get(word, word) for word in shlex.split(command)]
    process = subprocess.run(
        [sys.executable, "-m", "cptm_rs", *arguments], capture_output=True, check=False
    )
    if process.returncode:
        sys.exit(f"{command}: {process.stderr.decode()}")


def time_commands(
    rows: pl.DataFrame, data: Path, commands: list[str], name_pattern: str
) -> dict[str, float]:
    """Return seconds by command, run in the current directory with synthetic validation data."""
    rows.write_parquet("raw.parquet")
    parties = rows.select(pl.col("party").drop_nulls().unique().sort())
    parties.with_row_index("score").write_csv("experts.csv")
    files = {
        "raw": Path("raw.parquet"),
        "coded": data / "cap" / "uk_commons_sentences.parquet",
        "treebank": data / "ud" / "en_ewt-ud-dev.conllu.gz",
    }
    times = {}
    for command in (c for c in commands if c in SETUP_COMMANDS or re.search(name_pattern, c)):
        if "answers.csv" in command:
            pl.read_csv("sheet.csv").with_columns(intruder=pl.lit(1)).write_csv("answers.csv")
        if "unseen" in command:  # Training text is not scored, so edit every text.
            edited = rows.with_columns(pl.col("text") + " Indeed.")
            cptm.Corpus.read(edited, perspective="party").save("unseen")
        times[f"cptm-rs {command}"] = time_call(partial(run_command, command, files))[0]
    corpus = cptm.Corpus.read("corpus")
    for name in filter(re.compile(name_pattern).search, CALLS):
        times[name] = time_call(partial(CALLS[name], cptm.load("model"), corpus))[0]
    return times


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("data", type=lambda path: Path(path).absolute())
    parser.add_argument("inputs", nargs="*", default=list(INPUTS))
    parser.add_argument("--only", default="")
    options, original_directory = parser.parse_args(), Path.cwd()
    silence_warnings()
    compileall.compile_dir(cptm.__path__[0], quiet=1)  # As pip does.
    columns = []
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            commands = COMMANDS + SPEECH_COMMANDS * (name != "reuters")
            commands += TAGGER_COMMANDS * (not columns)
            columns.append(
                time_commands(INPUTS[name](options.data), options.data, commands, options.only)
            )
            os.chdir(original_directory)
    print(f"| Seconds | {' | '.join(options.inputs)} |\n|---|{'--:|' * len(columns)}")
    for row in columns[0]:
        cells = (f"{times[row]:.2f}" if row in times else "" for times in columns)
        print(f"| `{row}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
