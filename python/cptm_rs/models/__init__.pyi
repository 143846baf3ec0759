from .fitted import FittedModel as FittedModel
from .fitted import FittedOpinions as FittedOpinions
from .fitting import fit_corpus as fit_corpus
from .fitting import fit_matrix as fit_matrix
from .settings import OpinionSettings as OpinionSettings
from .settings import Settings as Settings
