"""What the rows of a ranking are called."""

import pyarrow as pa
import pyarrow.compute as pc

from engine.core.dataset import Dataset
from engine.core.profile import Profile


def default_label(profile: Profile) -> str | None:
    return next((column.name for column in profile.columns if column.role == "label"), None)


def row_labels(data: Dataset, name: str | None) -> pa.Array:
    """As `Dataset.labels`, but kept in Arrow, since there may be millions."""
    if name is None:
        return pa.array(data.rows).cast(pa.string())
    texts = data.table[name].cast(pa.string()).combine_chunks()
    return pc.coalesce(texts, row_labels(data, None)) if texts.null_count else texts
