"""A stored table as a page of JSON, or whole as CSV or Parquet."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from fastapi import Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field
from pydantic_core import to_json

from engine.core.profile import ColumnType, column_type

_PARQUET = "application/vnd.apache.parquet"
_MOST_CELLS = 1_000_000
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
    file = pq.ParquetFile(path)
    if options.format == "csv":
        return StreamingResponse(_csv_chunks(file), media_type="text/csv", headers=download)
    with file:
        schema = file.schema_arrow
        limit = min(options.limit, _MOST_CELLS // len(schema))
        page = {
            "columns": [{"name": field.name, "type": _type_name(field.type)} for field in schema],
            "rows": _rows(file, options.offset, limit),
            "total": file.metadata.num_rows,
        }
    return Response(to_json(page, inf_nan_mode="null"), media_type="application/json")


def _type_name(arrow_type: pa.DataType) -> str:
    if pa.types.is_list(arrow_type):
        return "list"
    return "boolean" if pa.types.is_boolean(arrow_type) else column_type(arrow_type)


def _rows(file: pq.ParquetFile, offset: int, limit: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for group in range(file.num_row_groups):
        size = file.metadata.row_group(group).num_rows
        if offset < size and len(rows) < limit:
            rows += file.read_row_group(group).slice(offset, limit - len(rows)).to_pylist()
        offset = max(offset - size, 0)
    return rows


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
