from .dispatch import expand_inputs as expand_inputs
from .dispatch import read_source as read_source
from .formats.conllu import read_conllu as read_conllu
from .periods import get_periods as get_periods
from .source import Source as Source
from .store import ContentStore as ContentStore
from .store import StoredTexts as StoredTexts
from .tables import read_table as read_table
