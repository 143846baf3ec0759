"""Names that the model and the user's file spell differently."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

import polars as pl

from cptm_rs._utils.columns import normalize_key

type Unmatched = tuple[str, str, str, str | None]
"""The name, its source, the reason for its exclusion, and a suggested match."""


def suggest_name(name: str, others: Iterable[str]) -> str | None:
    """Return the most similar of `others`, or None if none is similar enough."""
    similarity, best = max(
        ((_compute_similarity(name, other), other) for other in others), default=(0, None)
    )
    return best if similarity >= 0.7 else None


def _compute_similarity(first: str, second: str) -> float:
    """Return a similarity in [0, 1] that recognizes initials ("GL") and truncations ("CONS")."""
    short, long = sorted((first, second), key=len)
    initials = {
        normalize_key("".join(re.findall(pattern, long))) for pattern in (r"[A-Z\d]", r"(?<!\w)\w")
    }
    short, long = (re.sub(r"\W", "", normalize_key(name)) for name in (short, long))
    if len(short) > 1 and short in initials:
        return 0.95
    if len(short) > 2 and short in long:
        return 0.9
    return SequenceMatcher(None, short, long).ratio()


def build_unmatched_table(rows: Sequence[Unmatched]) -> pl.DataFrame:
    schema = dict.fromkeys(("name", "source", "reason", "suggestion"), pl.String)
    return pl.DataFrame(list(dict.fromkeys(rows)), schema, orient="row")


def format_unmatched(rows: Sequence[Unmatched], max_names: int = 20) -> str:
    names = list(
        dict.fromkeys(
            f"{name!r} (is it {suggestion!r}?)" if suggestion else repr(name)
            for name, _, _, suggestion in rows
        )
    )
    return ", ".join(names[:max_names]) + (
        f" and {len(names) - max_names} more" * (len(names) > max_names)
    )
