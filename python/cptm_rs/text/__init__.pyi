from .spelling import normalize_spelling as normalize_spelling
from .tagger_selection import choose_tagger as choose_tagger
from .tagger_selection import restore_tagger as restore_tagger
from .tagger_selection import tag as tag
from .taggers import Tagger as Tagger
from .tokens import Tokens as Tokens
from .training import evaluate_tagger as evaluate_tagger
from .training import train_tagger as train_tagger
