"""The refusals that several formats share."""

from engine.core.errors import InputError
from service.errors import ApiError
from service.settings import TableLimits


def option_needed(
    code: str, detail: str, option: str, column: str | None = None, row: int | None = None
) -> InputError:
    return InputError(code, detail, parameter=f"/query/{option}", column=column, row=row)


def no_rows() -> InputError:
    return InputError("no_rows", "There are no rows of data. Check that the export succeeded.")


def too_large(detail: str) -> ApiError:
    return ApiError(413, "too_large", f"{detail} Leave out what you do not need.")


def check_expanded_size(size: int, limits: TableLimits) -> None:
    if size > limits.max_upload_size:
        limit = limits.max_upload_size.human_readable()
        raise too_large(f"Once unpacked, the file is larger than {limit}.")


def check_shape(rows: int, columns: int, limits: TableLimits) -> None:
    if columns > limits.max_columns:
        raise too_large(f"The table has {columns:,} columns; the limit is {limits.max_columns:,}.")
    if rows * columns > limits.max_cells:
        raise too_large(
            f"The table has {rows:,} rows of {columns:,} columns; "
            f"the limit is {limits.max_cells:,} cells."
        )


def long_cell(place: str, limits: TableLimits) -> ApiError:
    return too_large(f"A cell in {place} is longer than {limits.max_cell_length:,} characters.")
