"""Split-half replication of `frames`, beside shuffled labels.

    python -m benches.pipeline.frames MODEL...

The speakers are split into random halves, and each half's frames are listed. A term replicates if
the party's rate exceeds the other parties' in the other half, whose rows are weighted by their
share of the topic. `largest_share` is the most that one speaker has of a listed term's uses.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csc_array

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.sparse import build_indicator_matrix
from cptm_rs.analysis.comparison import Comparison
from cptm_rs.analysis.frames import tabulate_frames
from cptm_rs.analysis.scopes import TopicScopes
from cptm_rs.analysis.speaker_evidence import TermComparison, WeightedCounts
from cptm_rs.models import FittedModel


def check_half(
    fitted: FittedModel,
    scopes: TopicScopes,
    parties: IndexArray,
    speakers: IndexArray,
    is_listing: np.ndarray,
) -> pl.DataFrame:
    """Return, for each term listed from the rows `is_listing`, whether the others replicate it."""
    labels = pl.Series("half_party", np.where(is_listing, parties, -1)).replace(-1, None)
    metadata = replace(fitted.metadata, rows=fitted.metadata.rows.with_columns(labels))
    comparison = Comparison.build(replace(fitted, metadata=metadata), contrast=labels.name)
    assert fitted.terms is not None
    terms_comparison = TermComparison(
        comparison, WeightedCounts.from_matrix(fitted.terms.counts_by_term)
    )
    results = []
    for topic in range(fitted.n_topics):
        scope = scopes.build(topic)
        listed = tabulate_frames(fitted, terms_comparison, scope, 10, shared=False, long=True)
        groups = listed["perspective"].cast(pl.Int64).to_numpy()
        terms = listed["word"].cast(pl.Enum(scope.table.vocabulary)).to_physical().to_numpy()
        shares = fitted.row_topics[:, topic].toarray() / np.maximum(fitted.row_lengths, 1)
        other_parties = np.where(is_listing | (shares == 0), -1, parties)
        counts = (
            build_indicator_matrix(other_parties, parties.max() + 1, shares) @ scope.table.counts
        )
        own, sizes = counts.toarray()[groups, terms], counts.sum(axis=1)
        other_rates = (counts.sum(axis=0)[terms] - own) / (sizes.sum() - sizes[groups])
        offsets, entry_rows, entry_counts, row_odds, ratios, _ = scope.weighted
        shape = len(parties), len(ratios)
        uses = csc_array((entry_counts, entry_rows, offsets), shape)[:, terms].toarray()
        odds = np.outer(row_odds, ratios[terms])
        uses *= odds / (1 + odds) * (is_listing[:, None] & (parties[:, None] == groups))
        by_speaker = build_indicator_matrix(speakers, speakers.max() + 1) @ uses
        columns = {
            "replicates": own > other_rates * sizes[groups],
            "share": by_speaker.max(axis=0) / uses.sum(axis=0),
        }
        results.append(pl.DataFrame(columns))
    return pl.concat(results)


def measure_model(path: str, seed: int) -> dict[str, object]:
    model = cptm.load(path)
    fitted, rng = model.fitted_, np.random.default_rng(seed)
    result: dict[str, object] = {"model": path}
    result["first_s"] = round(time_call(lambda: model.frames(0))[0], 3)
    result["next_s"] = round(time_call(lambda: model.frames(1))[0], 3)
    speakers = fitted.metadata.row_speakers.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    parties = fitted.metadata.document_perspectives[fitted.metadata.row_documents]
    speaker_parties = np.zeros(speakers.max() + 1, np.intp)
    speaker_parties[speakers] = parties
    is_first = (rng.permutation(len(speaker_parties)) % 2 == 0)[speakers]
    scopes = TopicScopes(fitted, range(fitted.n_topics))
    for name, labels in ("real", parties), ("shuffled", rng.permutation(speaker_parties)[speakers]):
        table = pl.concat(
            check_half(fitted, scopes, labels, speakers, half) for half in (is_first, ~is_first)
        )
        result[f"{name}_terms_per_topic"] = round(table.height / 2 / fitted.n_topics, 1)
        result[f"{name}_replication"] = table["replicates"].mean()
        result[f"{name}_largest_share"] = table["share"].max()
    return result


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    silence_warnings()
    for path in arguments.models:
        print(measure_model(path, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
