"""Checks of a model against held-out text, coded text, known authors and expert scores."""

from cptm_rs.validation.attribution import opinions
from cptm_rs.validation.coded_topics import topic_labels, topics
from cptm_rs.validation.expert_scores import positions
from cptm_rs.validation.model_fit import fit
from cptm_rs.validation.result import Result
from cptm_rs.validation.topic_coherence import coherence
from cptm_rs.validation.topic_count import select_k
from cptm_rs.validation.topic_stability.feature_sets import feature_grid
from cptm_rs.validation.topic_stability.index import stability
from cptm_rs.validation.word_intrusion import intrusion, intrusion_sheet

__all__ = [
    "Result",
    "coherence",
    "feature_grid",
    "fit",
    "intrusion",
    "intrusion_sheet",
    "opinions",
    "positions",
    "select_k",
    "stability",
    "topic_labels",
    "topics",
]
