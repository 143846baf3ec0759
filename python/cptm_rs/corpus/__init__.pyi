from .corpus import Corpus as Corpus
from .metadata import CorpusMetadata as CorpusMetadata
