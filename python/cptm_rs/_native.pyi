from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "MAX_TOKENS",
    "MAX_TOPICS",
    "Assignments",
    "Cooccurrences",
    "Evidence",
    "LanguageIdentifier",
    "LemmaCorrection",
    "MemoryStatus",
    "NameCandidates",
    "NameMatches",
    "PhraseEntries",
    "RowAssignments",
    "Sampler",
    "SamplerOutput",
    "SparseRows",
    "TaggedBatch",
    "TaggerModel",
    "TaggerSession",
    "TermCounts",
    "TextScan",
    "TopicTable",
    "UnitTerms",
    "XmlBatch",
    "XmlFile",
    "XmlSpeech",
    "__version__",
    "assign_to_rows",
    "compare_groups",
    "compute_group_boundaries",
    "compute_row_topics",
    "compute_word_likelihoods",
    "count_cooccurrences",
    "count_groups",
    "count_indices",
    "count_spaced_phrases",
    "count_terms",
    "digest_texts",
    "draw_word_topics",
    "estimate_memory",
    "find_entries",
    "find_name_candidates",
    "find_phrases",
    "get_instruction_sets",
    "get_memory_status",
    "infer_topic_counts",
    "join_outputs",
    "match_names",
    "normalize",
    "read_xml",
    "respell_phrases",
    "sample_multinomial_mixture",
    "scan_texts",
    "train_tagger",
]

__version__: str

@final
class XmlSpeech:
    @property
    def fields(self) -> dict[str, str]: ...
    @property
    def text(self) -> str | None: ...
    @property
    def token_count(self) -> int: ...
    @property
    def is_partly_tagged(self) -> bool: ...

@final
class XmlFile:
    @property
    def format(self) -> str: ...
    @property
    def speeches(self) -> list[XmlSpeech]: ...

@final
class XmlBatch:
    @property
    def files(self) -> list[XmlFile]: ...
    @property
    def lexicon(self) -> list[str]: ...
    @property
    def entries(self) -> NDArray[np.uint32]: ...
    @property
    def starts_sentence(self) -> NDArray[np.bool_]: ...

def read_xml(
    paths: Sequence[Path],
    max_depth: int,
    max_decompressed_bytes: int,
    thread_count: int,
    on_progress: Callable[[int], None],
) -> XmlBatch: ...

MAX_TOPICS: int
MAX_TOKENS: int

type _Tokens = tuple[NDArray[np.uint32], NDArray[np.uint64], int]

def get_instruction_sets() -> list[str]: ...
def estimate_memory(shard: object) -> int: ...
def get_memory_status() -> MemoryStatus: ...
def compute_group_boundaries(
    lengths: NDArray[np.uint32], n_topics: int, n_passes: int
) -> list[int]: ...

@final
class TopicTable:
    keys: NDArray[np.uint64]
    offsets: NDArray[np.uint64]
    topics: NDArray[np.uint16]
    counts: NDArray[np.float32]

@final
class Assignments:
    documents: NDArray[np.uint32]
    topics: NDArray[np.uint16]
    words: NDArray[np.uint32]
    counts: NDArray[np.uint32]

@final
class SamplerOutput:
    documents: TopicTable
    words: TopicTable
    opinions: TopicTable
    training_split_opinions: TopicTable
    assignments: Assignments
    alpha: NDArray[np.float64]
    trace: list[tuple[int, float]]

@final
class Cooccurrences:
    windows: NDArray[np.uint32]
    pairs: NDArray[np.uint32]

@final
class MemoryStatus:
    available_bytes: int
    mapped_bytes: int

def join_outputs(shards: Sequence[bytes]) -> SamplerOutput: ...

@final
class Sampler:
    def __new__(
        cls, shard: object, peers: tuple[int, int, object] | None, threads: int
    ) -> Sampler: ...
    def progress(self) -> tuple[int, int]: ...
    def advance(self, seconds: float) -> None: ...
    def save(self, group: int) -> NDArray[np.uint8]: ...
    def finish_to_bytes(self) -> bytes: ...
    def finish(self) -> SamplerOutput: ...

type _Floats = NDArray[np.float32]
type _Mixtures = tuple[_Tokens, _Tokens, _Floats, _Floats]

def infer_topic_counts(
    words: _Tokens,
    counts: _Floats,
    table: _Floats,
    alpha: Sequence[float],
    threads: int,
    on_progress: Callable[[int], None],
) -> _Floats: ...
def sample_multinomial_mixture(
    words: _Tokens,
    initial_topics: NDArray[np.uint16],
    chain: object,
    on_progress: Callable[[int], None],
) -> NDArray[np.uint16]: ...
def count_cooccurrences(
    texts: _Tokens,
    groups: _Tokens,
    window: int,
    n_blocks: int,
    threads: int,
    on_progress: Callable[[int], None],
) -> Cooccurrences: ...
def compute_word_likelihoods(mixtures: _Mixtures, threads: int) -> _Floats: ...
def draw_word_topics(mixtures: _Mixtures, seed: int, threads: int) -> NDArray[np.uint16]: ...

@final
class TaggerModel:
    @staticmethod
    def from_bytes(data: bytes, name: str) -> TaggerModel: ...
    @staticmethod
    def untrained(language: str) -> TaggerModel: ...
    @property
    def language(self) -> str: ...
    @property
    def format_version(self) -> int: ...
    def correct_lemmas(
        self,
        words: Sequence[str],
        lemmas: Sequence[str],
        tags: Sequence[str],
        counts: Sequence[int],
    ) -> list[LemmaCorrection]: ...
    def compute_coverage(self, passage: str) -> float: ...

@final
class TaggedBatch:
    @property
    def new_words(self) -> list[str]: ...
    @property
    def new_lemmas(self) -> list[str]: ...
    @property
    def new_tags(self) -> list[str]: ...
    @property
    def entries(self) -> NDArray[np.uint32]: ...
    @property
    def starts_sentence(self) -> NDArray[np.bool_]: ...
    @property
    def lengths(self) -> NDArray[np.uintp]: ...

@final
class LemmaCorrection:
    @property
    def lemma(self) -> str: ...
    @property
    def upos(self) -> str: ...
    @property
    def replacement(self) -> str: ...

@final
class LanguageIdentifier:
    def __new__(
        cls, profiles: Sequence[tuple[str, Sequence[tuple[str, float]]]]
    ) -> LanguageIdentifier: ...
    def identify(
        self, texts: Sequence[bytes], expected: str | None, thread_count: int
    ) -> list[str | None]: ...

@final
class TaggerSession:
    def __new__(cls, model: TaggerModel, rules: object) -> TaggerSession: ...
    def tag_batch(
        self, batch: Sequence[bytes | Sequence[str]], thread_count: int
    ) -> TaggedBatch: ...

def train_tagger(
    language: str,
    lexicon: Sequence[tuple[str, str | None, str]],
    entries: NDArray[np.uint32],
    sentences: Sequence[tuple[int, int]],
    clusters: Sequence[tuple[str, int, int]],
    on_progress: Callable[[int], None],
) -> bytes: ...

@final
class TextScan:
    @property
    def flags(self) -> NDArray[np.uint8]: ...
    @property
    def hyphen_counts(self) -> NDArray[np.uint32]: ...

def scan_texts(
    buffer: bytes,
    starts: NDArray[np.uintp],
    ends: NDArray[np.uintp],
    conjunctions: Sequence[str],
    thread_count: int,
) -> TextScan: ...
def count_spaced_phrases(
    texts: Sequence[str], phrases: Sequence[str], thread_count: int
) -> list[int]: ...
def respell_phrases(
    texts: Sequence[str], separator_by_phrase: Sequence[tuple[str, str]], thread_count: int
) -> list[str]: ...
def digest_texts(
    words: Sequence[str], entries: NDArray[np.uint32], offsets: NDArray[np.uintp], thread_count: int
) -> NDArray[np.uint64]: ...
def normalize(words: Sequence[str]) -> list[str]: ...

@final
class PhraseEntries:
    @property
    def first(self) -> NDArray[np.uint32]: ...
    @property
    def second(self) -> NDArray[np.uint32]: ...
    @property
    def is_linked(self) -> NDArray[np.bool_]: ...

@final
class TermCounts:
    @property
    def offsets(self) -> NDArray[np.uintp]: ...
    @property
    def terms(self) -> NDArray[np.uint32]: ...
    @property
    def counts(self) -> NDArray[np.uint32]: ...

def find_phrases(text: object, row_units: NDArray[np.uint32]) -> PhraseEntries: ...
def count_terms(
    text: object,
    first: NDArray[np.uint32],
    second: NDArray[np.uint32],
    is_linked: NDArray[np.bool_],
) -> TermCounts: ...

type _Ragged = tuple[NDArray[np.uintp], NDArray[np.uint32]]
type _TokenArrays = tuple[NDArray[np.uint32], NDArray[np.bool_], NDArray[np.uintp]]

@final
class SparseRows:
    @property
    def offsets(self) -> NDArray[np.uintp]: ...
    @property
    def columns(self) -> NDArray[np.uint32]: ...
    @property
    def values(self) -> NDArray[Any]: ...

@final
class NameCandidates:
    @property
    def starts(self) -> NDArray[np.uintp]: ...
    @property
    def lengths(self) -> NDArray[np.uintp]: ...
    @property
    def counts(self) -> NDArray[np.uint32]: ...
    @property
    def row_counts(self) -> NDArray[np.uint32]: ...

@final
class NameMatches:
    @property
    def starts(self) -> NDArray[np.uintp]: ...
    @property
    def names(self) -> NDArray[np.uint32]: ...

@final
class RowAssignments:
    @property
    def rows(self) -> NDArray[np.uint32]: ...
    @property
    def topics(self) -> NDArray[np.uint16]: ...
    @property
    def words(self) -> NDArray[np.uint32]: ...
    @property
    def counts(self) -> NDArray[np.uint32]: ...

def find_entries(entries: NDArray[np.uint32], mask: NDArray[np.bool_]) -> NDArray[np.uintp]: ...
def count_indices(indices: NDArray[np.uint32], size: int) -> NDArray[np.int64]: ...
def count_groups(
    terms: _Ragged, group_rows: _Ragged, term_columns: NDArray[np.int32], column_count: int
) -> SparseRows: ...
def find_name_candidates(
    text: _TokenArrays,
    offsets: NDArray[np.uintp],
    classes: NDArray[np.uint8],
    is_running_text: NDArray[np.bool_],
) -> NameCandidates: ...
def match_names(
    text: _TokenArrays, entry_keys: NDArray[np.uint32], names: Sequence[Sequence[int]]
) -> NameMatches: ...
def compute_row_topics(
    document_rows: _Ragged,
    row_words: tuple[_Ragged, NDArray[np.uint32]],
    document_topics: tuple[_Ragged, NDArray[np.float32]],
    table: NDArray[np.float32],
    table_width: int,
    thread_count: int,
) -> SparseRows: ...
def assign_to_rows(
    document_rows: _Ragged,
    row_words: tuple[_Ragged, NDArray[np.uint32]],
    assignments: tuple[NDArray[Any], ...],
    thread_count: int,
) -> RowAssignments: ...

@final
class Evidence:
    @property
    def groups(self) -> NDArray[np.uint32]: ...
    @property
    def terms(self) -> NDArray[np.uint32]: ...
    @property
    def counts(self) -> NDArray[np.float32]: ...
    @property
    def users(self) -> NDArray[np.float32]: ...
    @property
    def total_counts(self) -> NDArray[np.float32]: ...
    @property
    def total_users(self) -> NDArray[np.float32]: ...
    @property
    def expected_shares(self) -> NDArray[np.float32]: ...
    @property
    def scores(self) -> NDArray[np.float32]: ...
    @property
    def variances(self) -> NDArray[np.float32]: ...
    @property
    def unit_counts(self) -> NDArray[np.uint32]: ...
    @property
    def token_counts(self) -> NDArray[np.float64]: ...
    @property
    def unit_variances(self) -> NDArray[np.float32]: ...

def compare_groups(
    scope: object, design: object, min_unit_size: float, min_users: int, small_group_units: int
) -> Evidence: ...

@final
class UnitTerms:
    def __new__(
        cls, rows: NDArray[np.uint32], terms: NDArray[np.uint32], design: object
    ) -> UnitTerms: ...
    @property
    def groups(self) -> NDArray[np.uint32]: ...
    @property
    def token_count(self) -> float: ...
    def compute_level_sizes(self) -> NDArray[np.float64]: ...
    def estimate_partisanship(self) -> float | None: ...
    def compute_divergences(self, labellings: NDArray[np.uint32]) -> NDArray[np.float64]: ...
    def compute_products(self, units: NDArray[np.uint32]) -> NDArray[np.float32]: ...
