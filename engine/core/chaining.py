"""One job's table as the next job's data.

The table's own columns come first. If it has a `row` column, the columns of the data that it came
from can be named too, with `source.` before a name that the table has taken.
"""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from engine.core.dataset import Dataset
from engine.core.profile import Profile, profile_column
from engine.core.report import ROW, role_of

_PREFIX = "source."


def inherited_name(name: str, own: Collection[str]) -> str:
    """What a source's column is called behind a table with the columns `own`."""
    stem = name
    while stem not in own and stem.startswith(_PREFIX):
        stem = stem.removeprefix(_PREFIX)
    return _PREFIX + name if stem in own else name


def source_name(name: str, own: Collection[str]) -> str:
    """The inverse of `inherited_name`."""
    shorter = name.removeprefix(_PREFIX)
    return shorter if inherited_name(shorter, own) == name else name


def chained_profile(table: pa.Table, source: Profile | None) -> Profile:
    columns = []
    for field, values in zip(table.schema, table.columns, strict=True):
        if not pa.types.is_list(field.type):
            column = profile_column(field.name, values)
            columns.append(column.model_copy(update={"role": role_of(field) or column.role}))
    own = set(table.column_names)
    for column in source.columns if source and ROW in own else []:
        if column.role != "row":
            name = inherited_name(column.name, own)
            columns.append(column.model_copy(update={"name": name, "role": "diagnostic"}))
    return Profile(rows=table.num_rows, columns=columns)


def join(own: Dataset, source: Dataset | None, names: Collection[str]) -> Dataset:
    """`own` has its `row` column; `source` has the columns that the chain calls `names`."""
    table, rows = own.table, own.table[ROW].to_numpy().copy()
    if source:
        taken = source.table.take(pc.index_in(rows, value_set=pa.array(source.rows)))
        table = pa.table([*table.columns, *taken.columns], names=[*table.column_names, *names])
    return replace(own, table=table, rows=rows)
