"""Checkpoint files, from which an interrupted fit resumes. See docs/long-runs.md."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import MISSING, fields, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from cptm_rs._native import __version__
from cptm_rs._utils.logging import logger
from cptm_rs._utils.signals import raise_on_sigterm
from cptm_rs._utils.sparse import build_sparse_counts, to_triplets
from cptm_rs.corpus import Corpus
from cptm_rs.corpus.origin import Origin
from cptm_rs.errors import FileFormatError, InputError, OutputError, SettingError, TooLargeError
from cptm_rs.models.sampling.sampler_input import SamplerInput, SamplerState
from cptm_rs.storage.archive import ArchiveContents, is_archive, read_archive, write_archive
from cptm_rs.storage.output import (
    PathLike,
    is_input,
    lock_output,
    remove_partials,
    validate_output_path,
)
from cptm_rs.storage.provenance import digest_file, is_output_of_kind

_SUFFIX = ".checkpoint"
_RELEASE_PART: ArchiveContents = {"release": {"the release": __version__}}
_OLD_START_SWEEPS = 45
"""After this many sweeps at most, a fit by 0.2.0 was a plain chain, which can be resumed."""
_OVERWRITE_LIMIT_SECONDS = 300
"""A different fit does not overwrite a checkpoint with more run time than this."""


class Checkpoint:
    """A fit's state, written periodically and on Ctrl-C or SIGTERM.

    Use it as a `with` block around `fit` and `save`; leaving the block normally deletes the file. A
    fit resumes from a checkpoint of the same data and settings.

    Parameters
    ----------
    path : str or Path
        The checkpoint file.
    resume : bool
        If True, reject a checkpoint of other data or settings instead of replacing it.
    every : float
        The interval between two writes, in seconds.
    inputs : iterable of paths
        The fit's input files, which are never overwritten.
    force : bool
        If True, replace a file at `path` that is not a checkpoint.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        resume: bool = False,
        every: float = 60,
        inputs: Iterable[PathLike] = (),
        force: bool = False,
    ) -> None:
        if not isinstance(every, int | float) or not every >= 0:
            raise SettingError(f"every (--checkpoint-every) must be 0 or more, not {every!r}.")
        self.path, self.every, self._resume = Path(path).expanduser(), every, resume
        self._corpus_path = self.path.with_name(self.path.name + ".corpus")
        self._inputs = [Path(source).expanduser() for source in inputs]
        self._force = force
        self.is_open = False

    def __enter__(self) -> Self:
        self._parts: ArchiveContents = {}
        """The file's current or pending contents, without the sampler's state."""
        self._finished_runs: ArchiveContents = {}
        """The parts that hold the topics of the finished runs of a fit with several."""
        self._is_created_by_this_run = False
        """Whether this run created the file."""
        self._has_corpus_file = False
        """Whether the file at `_corpus_path` belongs to the checkpoint and is deleted with it."""
        self._is_same_command = False
        """Whether the inputs and options are known to be those of the checkpoint."""
        self._writer = ThreadPoolExecutor(1)
        self._needs_corpus = Future[bool]()
        """Whether the cached corpus must be written, once that is known before it is due."""
        self._started = self._saved_at = time.monotonic()
        # `_read_existing_file` checks the kind of file.
        validate_output_path(self.path, self._inputs, kind="checkpoint", force=True)
        with ExitStack() as stack:
            stack.enter_context(lock_output(self.path))
            if self.path.exists():
                self._read_existing_file()
            elif self._resume:
                logger.info(f"There is no checkpoint {self.path}; starting from the beginning.")
            stack.enter_context(raise_on_sigterm())
            self._exit_stack = stack.pop_all()
        self.is_open = True
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self.is_open = False
        with self._exit_stack:
            is_unrecoverable = isinstance(error, InputError | SettingError | TooLargeError)
            is_obsolete = error is None or (is_unrecoverable and self._is_created_by_this_run)
            self._stop_writer(needs_corpus=not is_obsolete)
            if is_obsolete:
                self._remove_files()
                return
            if self._parts and not is_unrecoverable and self.path.exists():
                logger.warning(f"To resume from {self.path}, run the fit again with --resume.")
            if self._has_corpus_file and self._corpus_path.exists():
                logger.warning(
                    f"{self._corpus_path} holds the whole text; delete it if you will not resume."
                )

    @property
    def sweep(self) -> int:
        """The number of SCVB0 passes plus Gibbs sweeps in the saved state; 0 if there is none."""
        return int(self._parts.get("sweep", 0))

    @property
    def resumes_plain_chain(self) -> bool:
        """Whether the fit being resumed has no SCVB0 passes, as in every checkpoint of 0.2.0."""
        return bool(self._resume and self.sweep and not self._parts["chain"].get("n_passes"))

    @property
    def is_due(self) -> bool:
        """Whether `every` seconds have passed since the last write."""
        return time.monotonic() - self._saved_at >= self.every

    def resolve_seed(self, new_seed: int) -> int:
        """Return the seed of the first run of the fit being resumed, or else `new_seed`."""
        if not (self._resume and self.sweep):
            return new_seed
        return int(self._parts.get("first_seed", self._parts["chain"]["seed"]))

    def get_run(self, sampler_input: SamplerInput) -> csr_array | None:
        """Return the (words, topics) counts of the run of `sampler_input`, if it has finished."""
        if (table := self._parts.get(_get_run_key(sampler_input))) is None:
            return None
        shape = sampler_input.topic_words.shape[1], sampler_input.sampler_config.n_topics
        counts = build_sparse_counts(table["count"], table["word"], table["topic"], shape)
        self._retain_run(sampler_input, counts)
        return counts

    def add_run(self, sampler_input: SamplerInput, counts: csr_array) -> None:
        """Include a finished run's `counts` in later writes, and start the next run at step 0."""
        self._retain_run(sampler_input, counts)
        if self.sweep:
            self._parts |= {"sweep": 0}

    def corpus(
        self,
        read: Callable[[], Corpus],
        reading: Mapping[str, Any],
        fitting: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
    ) -> Corpus:
        """Return the result of `read`, cached in a file so that a resumed fit does not tag again.

        `reading` and `fitting` are the command's options, by stored key. `defaults` gives the value
        of an option that the checkpoint's release did not have.
        """
        command = {
            "inputs": {"input files": _digest_files(self._inputs)},
            "reading": _normalize_options(reading),
            "fitting": _normalize_options(fitting),
        }
        expected = command
        if "algorithm" not in self._parts.get("fitting", {}) and fitting.get("max_iter", 0) is None:
            # 0.2.0, which had no `algorithm`, stored its default number of sweeps.
            expected = command | {"fitting": command["fitting"] | {"max_iter": 200}}
        self._is_same_command = self._check_match(expected, _normalize_options(defaults or {}))
        if self._is_same_command and self._parts["has_corpus"]:
            return self._load_corpus(read)
        corpus = read()
        if not self._parts:
            # A pipe may deliver different text on the next run, so its corpus is not cached.
            can_reuse = all(map(Path.is_file, corpus.inputs))
            has_corpus = can_reuse and not all(map(is_archive, corpus.inputs))
            if has_corpus:
                validate_output_path(
                    self._corpus_path, self._inputs, kind="corpus", force=self._force
                )
            origin = corpus.origin.to_dict()
            self._reset(
                command | {"has_corpus": has_corpus, "corpus_digest": None, "origin": origin}
            )
            self._has_corpus_file = has_corpus
            if has_corpus:
                self._writer.submit(self._write_corpus_when_due, corpus)
            else:
                self._write(self._parts)
        return corpus

    @contextmanager
    def load_state(self, sampler_input: SamplerInput) -> Iterator[SamplerState]:
        """Yield the state to resume from. If the sampler rejects it, report the file as damaged."""
        identity = _describe_fit(sampler_input)
        defaults = {
            f.name: f.default
            for f in fields(sampler_input.sampler_config)
            if f.default is not MISSING
        }
        if self.sweep and self._is_same_command and self._find_differences(identity, defaults):
            logger.warning(
                f"{self.path} has the same inputs and options, but its release counted other "
                "words or had other defaults; sampling again from sweep 0."
            )
            self._parts |= {"sweep": 0}
        if not (self.sweep and self._check_match(identity, defaults)):
            yield ()
            return
        with read_archive(self.path, "checkpoint") as parts:
            state = [parts[f"group-{index}"] for index in range(parts["groups"])]
        logger.info(f"Resuming from {sampler_input.sampler_config.describe_step(self.sweep)}.")
        try:
            yield state
        except FileFormatError as error:
            raise FileFormatError(f"{self.path} is damaged ({error}); delete it.") from error

    def save(
        self, sampler_input: SamplerInput, sweep: int, group_savers: Sequence[Callable[[], Any]]
    ) -> None:
        """Write the state after `sweep`. Each of `group_savers` serializes one group on demand."""
        self._stop_writer(needs_corpus=True)
        if not self._parts:
            self._reset({})
        parts = (
            self._parts
            | self._finished_runs
            | _describe_fit(sampler_input)
            | {"sweep": sweep, "groups": len(group_savers)}
        )
        parts["seconds"] = time.monotonic() - self._started
        if self._write(parts | {f"group-{n}": group for n, group in enumerate(group_savers)}):
            self._parts = parts
        self._saved_at = time.monotonic()

    def _retain_run(self, sampler_input: SamplerInput, counts: csr_array) -> None:
        self._finished_runs.setdefault("first_seed", sampler_input.sampler_config.seed)
        self._finished_runs[_get_run_key(sampler_input)] = to_triplets(counts, "word")

    def _read_existing_file(self) -> None:
        try:
            with read_archive(self.path, "checkpoint") as parts:
                self._parts = {k: v for k, v in parts.items() if not k.startswith("group-")}
                self._started -= parts["seconds"]
                self._has_corpus_file = bool(parts.get("has_corpus"))
        except FileFormatError:
            is_replaceable = not self.path.stat().st_size or is_output_of_kind(
                self.path, "checkpoint"
            )
            if self._resume or not (is_replaceable or self._force):
                raise
            logger.warning(f"{self.path} cannot be read, and will be replaced.")
        chain = self._parts.get("chain", {})
        if chain.get("spare_topics") and self.sweep < min(_OLD_START_SWEEPS, chain["samples"][0]):
            logger.warning(
                f"{self.path} stopped within the initialization of an earlier release; "
                "sampling again from sweep 0."
            )
            self._parts |= {"sweep": 0}

    def _load_corpus(self, read: Callable[[], Corpus]) -> Corpus:
        """Return the cached corpus if it verifiably matches the inputs, or else call `read`."""
        try:
            cached = Corpus.read(self._corpus_path)
        except (FileFormatError, InputError) as error:
            logger.warning(f"{error} Reading the inputs again.")
            return read()
        if "corpus_digest" not in self._parts:
            # 0.2.0 stored no digest and took no lock, so the file may be another run's.
            reread = read()
            is_same_text = np.array_equal(cached.row_digests, reread.row_digests)
            is_same = is_same_text and cached.documents.equals(reread.documents)
            return replace(cached, origin=reread.origin) if is_same else reread
        if digest_file(self._corpus_path) != self._parts["corpus_digest"]:
            logger.warning(f"{self._corpus_path} belongs to another fit. Reading the inputs again.")
            return read()
        return replace(cached, origin=Origin.from_dict(self._parts["origin"]))

    def _find_differences(
        self, expected: Mapping[str, Mapping[str, Any]], defaults: Mapping[str, Any]
    ) -> list[str]:
        return [
            name
            for group, values in expected.items()
            for name, value in values.items()
            if self._parts.get(group, {}).get(name, defaults.get(name)) != value
        ]

    def _check_match(
        self, expected: Mapping[str, Mapping[str, Any]], defaults: Mapping[str, Any]
    ) -> bool:
        """Return whether the file belongs to this fit. If not, raise an error or discard it."""
        if not self._parts:
            return False
        if not self._resume:  # Another release may sample differently.
            expected = {**expected, **_RELEASE_PART}
        differences = self._find_differences(expected, defaults)
        if not differences:
            return True
        message = f"{self.path} is the checkpoint of another fit, which differs in {differences[0]}"
        if self._resume:
            raise SettingError(f"{message}; repeat that fit exactly, or delete the file.")
        if self._parts["seconds"] > _OVERWRITE_LIMIT_SECONDS:
            raise SettingError(f"{message}; finish that fit, delete the file, or write elsewhere.")
        logger.warning(f"{message}; starting from the beginning.")
        self._parts, self._started = {}, time.monotonic()
        return False

    def _reset(self, parts: ArchiveContents) -> None:
        self._remove_files()
        self._parts = parts | _RELEASE_PART | {"seconds": time.monotonic() - self._started}
        self._is_created_by_this_run = True

    def _write_corpus_when_due(self, corpus: Corpus) -> None:
        """Wait for the first checkpoint, because a shorter fit would be slowed for no gain."""
        delay = self._saved_at + self.every - time.monotonic()
        with suppress(TimeoutError):
            if not self._needs_corpus.result(min(delay, threading.TIMEOUT_MAX)):
                return
        self._write(self._parts, corpus)

    def _stop_writer(self, *, needs_corpus: bool) -> None:
        if not self._needs_corpus.done():
            self._needs_corpus.set_result(needs_corpus)
        self._writer.shutdown()

    def _write(self, parts: ArchiveContents, corpus: Corpus | None = None) -> bool:
        """Write the file. On `OutputError`, warn and return False so that sampling continues."""
        try:
            if corpus is not None:
                corpus.save(self._corpus_path, force=self._force)
                parts["corpus_digest"] = digest_file(self._corpus_path)
            write_archive(
                self.path, "checkpoint", parts, force=self._force, text_sources=self._inputs
            )
        except OutputError as error:
            logger.warning(f"{error} The fit continues without this checkpoint.")
            return False
        return True

    def _remove_files(self) -> None:
        for path in (self.path, self._corpus_path):
            is_owned = path == self.path or self._has_corpus_file
            if is_owned and not is_input(path, self._inputs):
                path.unlink(missing_ok=True)
            remove_partials(path)
        self._has_corpus_file = False


def get_checkpoint_path(output: Path) -> Path:
    return output.with_name(output.name + _SUFFIX)


def open_checkpoint(
    checkpoint: PathLike | Checkpoint | None, resume: bool, inputs: Iterable[PathLike]
) -> AbstractContextManager[Checkpoint | None]:
    """Return a context manager for the `checkpoint` argument of `fit`."""
    if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
        return Checkpoint(checkpoint, resume=resume, inputs=inputs)
    if resume:
        raise SettingError("resume needs the path of a checkpoint; a Checkpoint takes its own.")
    return nullcontext(checkpoint) if checkpoint is None or checkpoint.is_open else checkpoint


def _describe_fit(sampler_input: SamplerInput) -> dict[str, dict[str, Any]]:
    """Return the stored values that identify a fit. Error messages quote the inner keys."""
    return {
        "data": {"the counted words": sampler_input.digest},
        "chain": sampler_input.sampler_config.to_dict()
        | {"shrink": sampler_input.held_out is not None},
    }


def _get_run_key(sampler_input: SamplerInput) -> str:
    """Return the name of a finished run's part, which only the same data and settings yield."""
    return "run-" + hashlib.sha256(json.dumps(_describe_fit(sampler_input)).encode()).hexdigest()


def _normalize_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` as JSON stores them. Paths become names; `_digest_files` covers contents."""
    return dict(json.loads(json.dumps(options, default=lambda path: Path(path).name)))


def _digest_files(paths: Iterable[Path]) -> str:
    """Return the SHA-256 of the files' contents and names, which can be ids and perspectives."""
    digest = hashlib.sha256()
    files = [path.absolute() for path in paths if path.is_file()]
    parts = zip(*(path.parts for path in files), strict=False)
    prefix_length = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, parts))
    for path in files:
        digest.update(repr((path.parts[prefix_length:], path.stat().st_size)).encode())
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
