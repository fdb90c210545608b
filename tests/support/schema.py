from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from workers.schema import metadata


def differences_from_the_schema(database):
    with database.engine.connect() as connection:
        return compare_metadata(MigrationContext.configure(connection), metadata)
