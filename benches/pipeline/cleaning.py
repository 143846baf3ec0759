"""Cleaning: the vocabulary of dirty copies of real corpora, and the cost on clean text."""

import html
import json
import random
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import pearsonr

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from cptm_rs.readers.store import ContentStore
from cptm_rs.text.cleaning import clean_texts

ROW_COUNT = 4000
LINE_LENGTH = 60
REMARKS = {
    "en": ["[Interruption.]", "(Applause)", "[CHEERS AND APPLAUSE]", "[Hon. Members: “No!”]"],
    "nl": ["(Hilariteit)", "(Geroffel op de bankjes)", "[onverstaanbaar]"],
}


def add_html(text: str) -> str:
    body = html.escape(text).replace(". ", ".&nbsp;<br/> ").encode("ascii", "xmlcharrefreplace")
    return f'<div class="speech"><p>{body.decode()}</p></div>'


def add_mojibake(text: str) -> str:
    # Windows-1252 leaves five bytes unassigned, which pass through as in a browser.
    characters = (bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())
    return "".join(characters)


def add_hyphenation(text: str, generator: random.Random) -> str:
    """Wrap lines, and break a long word at a line's end at its hyphen or at a random letter."""
    lines = [""]
    for word in text.split(" "):
        if len(lines[-1]) + len(word) <= LINE_LENGTH:
            lines[-1] += f"{word} "
            continue
        if match := re.match(r"[^\W\d]+-(?=[^\W\d])", word):
            lines[-1] += match[0]
            word = word[match.end() :]
        elif match := re.match(r"[^\W\d][a-z]{5,}", word):
            index = generator.randint(2, match.end() - 3)
            lines[-1] += f"{word[:index]}-"
            word = word[index:]
        lines.append(f"{word} ")
    return "\n".join(lines)


def list_damages(language: str) -> dict[str, Callable[[str], str]]:
    generator = random.Random(0)
    return {
        "HTML": add_html,
        "mojibake": add_mojibake,
        "escapes": lambda text: json.dumps(text.replace(". ", ".\n"))[1:-1],
        "remarks": lambda text: re.sub(
            r"(?<=[a-z]{4}\. )", lambda _: f"{generator.choice(REMARKS[language])} ", text
        ),
        "hyphenation": lambda text: add_hyphenation(text, generator),
        "tweets": lambda text: (
            f"RT @member_{generator.randrange(30)}: {text} @voter "
            f"pic.twitter.com/aB{generator.randrange(30)} https://t.co/x1Y2"
        ),
    }


def fit_vocabulary(frame: pl.DataFrame, clean: bool) -> set[str]:
    model = cptm.CPT(2, max_iter=1).fit(cptm.Corpus.read(frame, perspective="party", clean=clean))
    return {*model.vocabulary_, *(f"opinion:{word}" for word in model.opinion_vocabulary_)}


def compare_vocabularies(data: Path) -> None:
    print("corpus, damage: words added / lost with cleaning; without")
    for name, language in (("uk_lords", "en"), ("nl_tweede_kamer", "nl")):
        frame = pl.read_parquet(data / name / "speeches.parquet", columns=["text", "party"])
        frame = frame.sample(ROW_COUNT, seed=0)
        frame = frame.with_columns(pl.col("text").str.replace_all("'", "\u2019"))
        expected = {clean: fit_vocabulary(frame, clean) for clean in (True, False)}
        print(f"{name}: {len(expected[True]):,} words")
        for damage_name, damage in list_damages(language).items():
            dirty = frame.with_columns(text=pl.Series([damage(text) for text in frame["text"]]))
            results = []
            for clean in (True, False):
                words = fit_vocabulary(dirty, clean)
                results.append(f"{len(words - expected[clean])} / {len(expected[clean] - words)}")
            print(f"  {damage_name}: {'; '.join(results)}", flush=True)


def correlate_senators(data: Path) -> None:
    """Correlate the senators' first axis with their hyphen rate and their roll-call score."""
    path = data / "us_senate_press" / "speeches.parquet"
    text = pl.col("text").str
    senators = (
        pl.read_parquet(path)
        .group_by(perspective="speaker")
        .agg(
            hyphen_rate=text.count_matches(r"\w-\w").sum() / text.len_chars().sum(),
            nominate=pl.col("nominate_dim1").cast(pl.Float64).first(),
        )
    )
    for clean in (False, True):
        corpus = cptm.Corpus.read(path, perspective="speaker", speaker="id", clean=clean)
        positions = cptm.CPT(50, random_state=0).fit(corpus).positions()
        table = positions.join(senators, on="perspective").drop_nulls(["dim1", "nominate"])
        for column in ("hyphen_rate", "nominate"):
            r = pearsonr(table["dim1"], table[column]).statistic
            print(f"clean={clean}: |r| with {column} {np.abs(r):.2f}", flush=True)


def measure_cost(data: Path) -> None:
    path = data / "nl_tweede_kamer" / "speeches.parquet"
    frame = pl.read_parquet(path)
    store = ContentStore(lambda *_: None)
    texts = store.get_texts(store.add_texts(frame["text"]))
    groupings = [frame["party"], frame["speaker"]]
    seconds, _ = time_call(lambda: clean_texts(texts, None, -1, groupings), 3)
    print(f"Cleaning {texts.sizes.sum() / 1e6:.0f} MB: {seconds:.2f} s", flush=True)
    seconds, _ = time_call(
        lambda: cptm.CPT(100).fit(cptm.Corpus.read(path, perspective="party", merge_by="debate_id"))
    )
    print(f"Reading, cleaning, tagging and fitting: {seconds:.2f} s")


def main() -> None:
    parts = {
        "vocabulary": compare_vocabularies,
        "senators": correlate_senators,
        "cost": measure_cost,
    }
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    silence_warnings()
    parts[arguments.part](arguments.data)


if __name__ == "__main__":
    main()
