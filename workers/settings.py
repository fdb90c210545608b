from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class WorkerSettings(BaseSettings):
    """`PARTITA_*` variables, described in docs/deployment.md."""

    model_config = SettingsConfigDict(env_prefix="PARTITA_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("partita-data")
    database_url: str | None = Field(default=None, repr=False)
    blob_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)

    log_level: Literal["info", "warning", "error", "critical"] = "info"
    lease_seconds: float = Field(default=15, gt=0)
    job_time_limit_seconds: float = Field(default=24 * 3600, gt=0)
    worker_memory: ByteSize = ByteSize(8 * 2**30)
    blob_cache_size: ByteSize = ByteSize(10 * 2**30)
    blob_grace_seconds: float = Field(default=6 * 3600, gt=0)
    retention_days: float | None = Field(default=None, gt=0)
