"""Seeded corruption of each kind of stored file."""

import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cptm_rs as cptm
from tests.support.paths import STORED_DIRECTORY

STORED = STORED_DIRECTORY / "0.1.0"
type ContentReader = Callable[[Path], object]


def corrupt_bytes(original: bytes, rng: random.Random) -> bytes:
    """Return `original` with a range flipped, overwritten, duplicated or deleted, or truncated."""
    # Headers and a zip's directory are at the ends, where no checksum covers them.
    edge_distance = rng.randrange(min(len(original), rng.choice([200, 1500])))
    offset = rng.choice(
        [rng.randrange(len(original)), edge_distance, len(original) - 1 - edge_distance]
    )
    size = rng.choice([1, 2, 4, 8, 512])
    before, part, after = (
        original[:offset],
        original[offset : offset + size],
        original[offset + size :],
    )
    return before + rng.choice(
        [
            bytes([part[0] ^ 1 << rng.randrange(8)]) + part[1:] + after,
            rng.randbytes(len(part)) + after,
            bytes(len(part)) + after,
            b"\xff" * len(part) + after,
            part + part + after,
            after,
            b"",
        ]
    )


def build_sample_files(directory: Path) -> dict[str, tuple[bytes, ContentReader]]:
    """Return, for each file kind, valid bytes and a function that reads a file's full content."""
    corpus = cptm.Corpus.read(STORED / "corpus")

    def serialize(artifact: cptm.Corpus | cptm.CPT | cptm.LDA) -> bytes:
        artifact.save(directory / "copy", force=True)
        return (directory / "copy").read_bytes()

    def fit_model(**checkpoint_options: object) -> cptm.CPT:
        return cptm.CPT(3, max_iter=8, n_jobs=1).fit(corpus, **checkpoint_options)

    with cptm.Checkpoint(directory / "state", every=0) as checkpoint:
        model = serialize(fit_model(checkpoint=checkpoint))
        state = checkpoint.path.read_bytes()
    return {
        "model": (model, lambda path: serialize(cptm.load(path))),
        "corpus": (serialize(corpus), lambda path: serialize(cptm.Corpus.read(path))),
        "checkpoint": (state, lambda path: serialize(fit_model(checkpoint=path, resume=True))),
        "tagger": (
            (STORED / "tagger").read_bytes(),
            lambda path: cptm.tag("l'sano zuzaj kikoj ktp. !", tagger=path).rows(),
        ),
    }


def run_trials(directory: Path, trial_count: int) -> Counter[tuple[str, str]]:
    """Open `trial_count` corrupted files and count the outcomes by (file kind, outcome).

    Each file must raise a `CptmError` or give the content of the original.
    """
    outcomes, path, kinds = (
        Counter[tuple[str, str]](),
        directory / "corrupted",
        build_sample_files(directory),
    )
    for kind, (original, read_content) in kinds.items():
        path.write_bytes(original)
        expected = read_content(path)
        for trial in range(trial_count // len(kinds)):
            path.write_bytes(corrupt_bytes(original, random.Random(f"{kind} {trial}")))
            try:
                assert read_content(path) == expected, f"{kind} {trial} returned different content"
            except cptm.CptmError:
                outcomes[kind, "rejected"] += 1
            else:
                outcomes[kind, "unchanged"] += 1
    return outcomes
