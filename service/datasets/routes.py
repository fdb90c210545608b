from datetime import UTC, datetime
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from engine.core.errors import InputError, suggestion
from engine.core.profile import ColumnProfile
from service.access import Owner
from service.bodies import json_body, read_json
from service.context import PRINTABLE, Context, Id
from service.datasets.derivation import Derivation, derive
from service.datasets.examples import EXAMPLE_PREFIX
from service.datasets.forms import LONGEST_NAME
from service.datasets.ingest import ingest
from service.datasets.receiving import UPLOAD_BODY, receive
from service.errors import ApiError, found
from service.paging import After, Limit, next_cursor
from service.reading.options import ReadOptions
from service.table_output import TABLE_FORMATS, TablePage, TableQuery, table_response
from workers.blobs import Blobs
from workers.records import DatasetRecord
from workers.tables import load_profile

router = APIRouter(prefix="/datasets", tags=["datasets"])


class UploadOptions(ReadOptions):
    name: str | None = Field(default=None, max_length=LONGEST_NAME, pattern=PRINTABLE)


class Dataset(BaseModel):
    id: str
    name: str | None
    rows: int
    columns: list[ColumnProfile]
    notes: list[str] = Field(description="What was inferred when the file was read.")
    derived_from: str | None
    created_at: datetime | None = Field(description="Null for bundled data.")


class DatasetList(BaseModel):
    items: list[Dataset]
    next_cursor: str | None


def _dataset(dataset_id: Id, service: Context, owner: Owner) -> DatasetRecord:
    return found(service.storage.datasets.get(owner, dataset_id), "dataset", dataset_id)


Stored = Annotated[DatasetRecord, Depends(_dataset)]


async def _refuse_unknown_options(request: Request) -> None:
    """Before FastAPI does, which would not offer the nearest name."""
    known = UploadOptions.model_fields
    if name := next((name for name in request.query_params if name not in known), None):
        detail = f"'{name}' is not an option here. {suggestion(name, known)}"
        raise InputError("unknown_parameter", detail, parameter=f"/query/{name}")


@router.post(
    "", status_code=201, openapi_extra=UPLOAD_BODY, dependencies=[Depends(_refuse_unknown_options)]
)
async def upload_dataset(
    request: Request,
    response: Response,
    service: Context,
    owner: Owner,
    options: Annotated[UploadOptions, Query()],
) -> Dataset:
    """Store a table. It never changes afterwards.

    CSV and other delimited text, xlsx, ods, Parquet, JSON and JSON Lines are read, gzipped or not.
    The answer's `notes` say what was inferred, and each option overrides one inference.
    """
    storage = service.storage
    with storage.blobs.files.scratch_file() as path:
        upload = await receive(request, path, options.name, service.settings.max_upload_size)

        def store() -> Dataset:
            content = ingest(storage.blobs, upload, options, service.settings)
            return _describe(storage.datasets.add(owner, content), storage.blobs)

        dataset = await to_thread.run_sync(store, limiter=service.parsers)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.post("/{dataset_id}/derive", status_code=201, openapi_extra=json_body(Derivation))
async def derive_dataset(
    request: Request, response: Response, parent: Stored, service: Context, owner: Owner
) -> Dataset:
    """A new dataset from the same file: columns retyped, codes made missing, or some rows kept."""
    derivation, storage = await read_json(request, Derivation), service.storage

    def store() -> Dataset:
        content = derive(storage.blobs, parent, derivation, service.settings)
        return _describe(storage.datasets.add(owner, content), storage.blobs)

    dataset = await to_thread.run_sync(store, limiter=service.parsers)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(
    service: Context, owner: Owner, after: After, limit: Limit = 100, bundled: bool = False
) -> DatasetList:
    """Your datasets, newest first, then the bundled ones; or only those."""
    records = service.storage.datasets.page(None if bundled else owner, after, limit + 1)
    items = [_describe(record, service.storage.blobs) for record in records[:limit]]
    return DatasetList(items=items, next_cursor=next_cursor(records, limit))


@router.get("/{dataset_id}")
def get_dataset(dataset: Stored, service: Context) -> Dataset:
    return _describe(dataset, service.storage.blobs)


@router.get("/{dataset_id}/rows", response_model=TablePage, responses=TABLE_FORMATS)
def get_rows(dataset: Stored, service: Context, options: TableQuery) -> Response:
    path = service.storage.blobs.path(dataset.content.table.parquet)
    return table_response(path, dataset.id.removeprefix(EXAMPLE_PREFIX), options)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset: Stored, service: Context) -> None:
    """Jobs that use the dataset keep its table until they are deleted too."""
    if dataset.id.startswith(EXAMPLE_PREFIX):
        raise ApiError(403, "bundled_dataset", "Bundled data is shared and cannot be deleted.")
    service.storage.datasets.delete(dataset.id)


def _describe(record: DatasetRecord, blobs: Blobs) -> Dataset:
    profile = load_profile(blobs, record.content.table)
    return Dataset(
        id=record.id,
        name=record.content.name,
        rows=profile.rows,
        columns=profile.columns,
        notes=record.content.notes,
        derived_from=record.content.derived_from,
        created_at=datetime.fromtimestamp(record.created_at, UTC) if record.created_at else None,
    )
