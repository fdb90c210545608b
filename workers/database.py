"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, Row, Table, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite

from workers.settings import WorkerSettings

AnyRow = Row[*tuple[Any, ...]]

# Worth another try: the database or the blob store is away, busy or full.
STORAGE_ERRORS = (OSError, exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
_MIGRATION_LOCK = int.from_bytes(b"partita")


class Database:
    def __init__(self, settings: WorkerSettings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock_file = settings.data_dir / "migration.lock"
        url = make_url(settings.database_url or f"sqlite:///{settings.data_dir / 'partita.db'}")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            options: dict[str, Any] = {"connect_args": {"timeout": 30, "isolation_level": None}}
        else:
            url = url.set(drivername="postgresql+psycopg")
            # The time-out frees the rows that a frozen process had locked.
            timeout = "-c idle_in_transaction_session_timeout=20s"
            options = {
                "connect_args": {"connect_timeout": 5, "options": timeout},
                "pool_pre_ping": True,
            }
        self.engine = create_engine(url, hide_parameters=True, **options)
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    def read(self, query: Executable, **parameters: Any) -> Sequence[AnyRow]:
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # A reader that turns writer fails at once; a writer from the start waits its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        """Bring the schema up to date; of several processes starting together, one does."""
        from alembic import command
        from alembic.config import Config

        with self._lock_file.open("w") as lock:
            # SQLite's first switch to WAL does not wait for other connections.
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self.transaction() as connection:
                if not self.is_sqlite:
                    connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", "workers:migrations")
                command.upgrade(config, "head")

    def copy_to(self, path: Path) -> None:
        """A consistent copy of a live SQLite database."""
        with self.engine.connect() as connection:
            connection.execute(text("VACUUM INTO :path"), {"path": str(path)})

    def upsert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        statement = (sqlite if self.is_sqlite else postgresql).insert(table)
        others = {
            name: statement.excluded[name] for name in rows[0] if name not in table.primary_key.c
        }
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=others)
        with self.transaction() as connection:
            connection.execute(statement, rows)


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # FULL, so that an acknowledged job survives a power cut too.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
