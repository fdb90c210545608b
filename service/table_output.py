"""A stored table as a page of JSON, or whole as CSV or Parquet."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from fastapi import Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field
from pydantic_core import to_json

from engine.core.arrays import IntVector
from engine.core.errors import InputError, suggestion
from engine.core.profile import ColumnType, column_type

_PARQUET = "application/vnd.apache.parquet"
_MOST_CELLS = 1_000_000
_ROWS_AT_ONCE = 1000
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"

TABLE_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, _PARQUET: {}}}}


class TableOptions(BaseModel):
    format: Literal["json", "csv", "parquet"] = Field(
        default="json", description="CSV and Parquet give the whole table."
    )
    offset: int = Field(default=0, ge=0)
    limit: int = Field(
        default=1000, ge=0, le=100_000, description="A page also ends at a million cells."
    )
    sort: str | None = Field(default=None, description="The column that orders a page's rows.")
    descending: bool = False


TableQuery = Annotated[TableOptions, Query()]


class TableColumn(BaseModel):
    name: str
    type: ColumnType | Literal["boolean", "list"]


class TablePage(BaseModel):
    columns: list[TableColumn]
    rows: list[dict[str, Any]]
    total: int


def table_response(path: Path, name: str, options: TableOptions) -> Response:
    """`name` goes into a header, so it must be ours and not a user's."""
    download = {"Content-Disposition": f'attachment; filename="{name}.{options.format}"'}
    if options.format == "parquet":
        return FileResponse(path, media_type=_PARQUET, headers=download)
    if options.format == "csv":
        chunks = _csv_chunks(pq.ParquetFile(path))
        return StreamingResponse(chunks, media_type="text/csv", headers=download)
    page = read_page(path, options)
    # Row by row, since no other request is served during a call.
    rows = b",".join(to_json(row, inf_nan_mode="null") for row in page["rows"])
    content = b'{"columns":%b,"rows":[%b],"total":%d}' % (
        to_json(page["columns"]),
        rows,
        page["total"],
    )
    return Response(content, media_type="application/json")


def read_page(path: Path, options: TableOptions) -> dict[str, Any]:
    with pq.ParquetFile(path) as file:
        schema, total = file.schema_arrow, file.metadata.num_rows
        start = min(options.offset, total)
        end = min(start + min(options.limit, _MOST_CELLS // len(schema)), total)
        positions = np.arange(start, end)
        if options.sort is not None:
            positions = _order(file, options.sort, options.descending)[positions]
        return {
            "columns": [{"name": field.name, "type": _type_name(field.type)} for field in schema],
            "rows": _rows(file, positions),
            "total": total,
        }


def _order(file: pq.ParquetFile, name: str, descending: bool) -> IntVector:
    schema = file.schema_arrow
    sortable = [field.name for field in schema if not pa.types.is_list(field.type)]
    if name not in sortable:
        detail = f"The table cannot be sorted by '{name}'. {suggestion(name, sortable)}"
        raise InputError("unknown_column", detail, parameter="/query/sort")
    values = pa.chunked_array(
        [batch[name] for batch in file.iter_batches(columns=[name])], schema.field(name).type
    )
    order = "descending" if descending else "ascending"
    return pc.array_sort_indices(values, order=order).to_numpy().astype(np.int64)


def _type_name(arrow_type: pa.DataType) -> str:
    if pa.types.is_list(arrow_type):
        return "list"
    return "boolean" if pa.types.is_boolean(arrow_type) else column_type(arrow_type)


def _rows(file: pq.ParquetFile, positions: IntVector) -> list[dict[str, Any]]:
    """Reads only the row groups that hold them, one at a time."""
    rows: dict[int, dict[str, Any]] = {}
    start = 0
    for group in range(file.num_row_groups):
        end = start + file.metadata.row_group(group).num_rows
        if len(here := positions[(start <= positions) & (positions < end)]):
            table = file.read_row_group(group).take(here - start)
            rows.update(zip(here.tolist(), _records(table), strict=True))
        start = end
    return [rows[position] for position in positions.tolist()]


def _records(table: pa.Table) -> Iterator[dict[str, Any]]:
    """`Table.to_pylist` would hold the GIL throughout."""
    names, columns = table.column_names, table.columns
    for start in range(0, table.num_rows, _ROWS_AT_ONCE):
        cells = [column.slice(start, _ROWS_AT_ONCE).to_pylist() for column in columns]
        for row in zip(*cells, strict=True):
            yield dict(zip(names, row, strict=True))


def _csv_chunks(file: pq.ParquetFile) -> Iterator[bytes]:
    with file:
        names = _inert(pa.array(file.schema_arrow.names)).to_pylist()
        yield _csv([pa.array([], pa.string())] * len(names), names, header=True)
        for batch in file.iter_batches(max(_MOST_CELLS // len(names), 1)):
            yield _csv([_inert(column) for column in batch.columns], names, header=False)


def _csv(columns: list[pa.Array], names: list[str], header: bool) -> bytes:
    options = pyarrow.csv.WriteOptions(include_header=header)
    pyarrow.csv.write_csv(pa.table(columns, names=names), sink := io.BytesIO(), options)
    return sink.getvalue()


def _inert(column: pa.Array) -> pa.Array:
    """Lists as JSON, and an apostrophe before text that a spreadsheet would run."""
    if pa.types.is_list(column.type):
        texts = [
            None if cell is None else json.dumps(cell, ensure_ascii=False)
            for cell in column.to_pylist()
        ]
        return pa.array(texts, pa.string())
    if not pa.types.is_string(column.type):
        return column
    runs = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", column, ""), column)
