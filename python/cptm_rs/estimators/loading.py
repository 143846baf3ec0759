"""Loading of a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING

from cptm_rs._utils.fork import require_unforked_process
from cptm_rs.storage.archive import ArchiveContents, read_archive
from cptm_rs.storage.output import PathLike

if TYPE_CHECKING:
    from cptm_rs.estimators.lda import TopicModel


def load_model(path: PathLike, n_jobs: int | None = -1, *, lazy: bool = False) -> TopicModel:
    """Open a saved model, which will use `n_jobs` threads.

    If `lazy`, each part is built on first use, which would hang in a forked process.
    """
    require_unforked_process()
    with read_archive(path, "model", lazy=lazy) as parts:
        model = _build_model(parts, n_jobs)
    model._loaded_from = (Path(path).expanduser().absolute(),)
    return model


def _build_model(parts: ArchiveContents, n_jobs: int | None) -> TopicModel:
    # These imports run while a background thread decodes a lazy archive's tables.
    from cptm_rs.estimators.cpt import OpinionModel
    from cptm_rs.estimators.lda import TopicModel
    from cptm_rs.models import FittedModel
    from cptm_rs.models.merging import build_merged_view

    fitted = build_merged_view(FittedModel.from_parts(parts))
    model = (OpinionModel if "opinions" in parts else TopicModel)(**fitted.settings, n_jobs=n_jobs)
    model._fitted = fitted
    return model
