"""Tagged documents and their metadata."""

from cptm_rs.corpus.corpus import Corpus
from cptm_rs.corpus.metadata import CorpusMetadata

__all__ = ["Corpus", "CorpusMetadata"]
