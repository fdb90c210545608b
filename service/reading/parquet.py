"""Parquet as a grid of cells."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.core.errors import InputError, quoted
from service.reading.dates import stored_dates
from service.reading.grid import Grid
from service.reading.refusals import check_expanded_size, check_shape, no_rows
from service.settings import TableLimits


def read_parquet(path: Path, limits: TableLimits) -> Grid:
    try:
        table = _read_within(path, limits)
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        names = table.column_names
        order = sorted(range(len(names)), key=lambda position: names[position] not in index)
        columns = {position: _cells(table.column(position)) for position in order}
    except (pa.ArrowException, OSError, ValueError) as error:
        detail = f"The file cannot be read as Parquet ({str(error).strip()}). Export it again."
        raise InputError("unreadable_file", detail) from None
    usable = [position for position in order if columns[position] is not None]
    if not usable or not table.num_rows:
        raise no_rows()
    others = [names[position] for position in order if columns[position] is None]
    return Grid(
        names=[names[position] for position in usable],
        columns=[columns[position] for position in usable],
        place=lambda row: f"row {row + 1}",
        labels={at for at, position in enumerate(usable) if names[position] in index},
        notes=[f"Left out {quoted(others)}: lists, records or bytes."] * bool(others),
    )


def _read_within(path: Path, limits: TableLimits) -> pa.Table:
    metadata = pq.read_metadata(path)
    check_shape(metadata.num_rows, metadata.num_columns, limits)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_expanded_size(sum(group.total_byte_size for group in groups), limits)
    # Text stays in its dictionaries until it is known how large it would be without them.
    leaves = [metadata.schema.column(at) for at in range(metadata.num_columns)]
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    check_expanded_size(8 * metadata.num_rows * (len(leaves) - len(texts)), limits)
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=texts) as file:
        table = file.read(use_threads=False)
    check_expanded_size(sum(map(_expanded_size, table.columns)), limits)
    return table


def _expanded_size(column: pa.ChunkedArray) -> int:
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return column.nbytes
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(each, min_count=0).as_py() for each in lengths)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    column = column.cast(kind)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return stored_dates(column)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column
    if pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    text = column.cast(pa.string())
    text.validate(full=True)
    return text
