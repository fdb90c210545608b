import base64
import hashlib
import ipaddress
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ByteSize, Field, field_validator, model_validator
from pydantic_settings import NoDecode

from workers.settings import WorkerSettings


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class TableLimits(BaseModel):
    max_upload_size: ByteSize = ByteSize(2**30)  # also once decompressed
    max_columns: int = Field(default=50_000, gt=0)
    max_cells: int = Field(default=250_000_000, gt=0)
    max_cell_length: int = Field(default=100_000, gt=0)
    max_conversion_memory: ByteSize = ByteSize(4 * 2**30)  # to open a workbook or a JSON file


class Settings(WorkerSettings, TableLimits):
    """The workers' settings, and those of the API alone."""

    api_keys: Annotated[dict[str, str], NoDecode] = Field(default={}, repr=False)  # key: owner
    cors_origins: CommaSeparated = Field(default=[])
    webhook_hosts: CommaSeparated = Field(default=[])
    webhook_secret: bytes = Field(default=b"", repr=False)

    max_request_size: ByteSize = ByteSize(2**24)
    max_estimated_seconds: float = Field(default=6 * 3600, gt=0)
    core_slowness: float | None = Field(default=None, gt=0)
    max_unfinished_jobs: int = Field(default=10_000, gt=0)

    @field_validator("api_keys", mode="before")
    @classmethod
    def _owners_by_key(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        entries = [entry.rpartition(":") for entry in _split(value)]
        if not entries or not all(key for _, _, key in entries):
            raise ValueError("Give keys as 'owner:key' or 'key', separated by commas.")
        return {key: owner or hashlib.sha256(key.encode()).hexdigest() for owner, _, key in entries}

    @field_validator("cors_origins")
    @classmethod
    def _origins(cls, origins: list[str]) -> list[str]:
        if not all("://" in origin for origin in origins):
            raise ValueError("List whole origins, such as https://app.example.com.")
        return [origin.rstrip("/").lower() for origin in origins]

    @field_validator("webhook_secret", mode="before")
    @classmethod
    def _decode_secret(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return base64.b64decode(value.removeprefix("whsec_"), validate=True)

    @model_validator(mode="after")
    def _webhooks_are_signed(self) -> Self:
        if self.webhook_hosts and not self.webhook_secret:
            raise ValueError("PARTITA_WEBHOOK_HOSTS needs PARTITA_WEBHOOK_SECRET.")
        return self
