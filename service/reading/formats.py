"""Any file as a grid of cells. Its format is told by its first bytes, never by its name."""

import gzip
import json
import re
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa

from engine.core.errors import InputError
from service.reading import converter
from service.reading.converter import BETWEEN_VALUES, RefusalError, cell_text, check_lengths
from service.reading.delimited import read_delimited
from service.reading.encoding import detect_encoding, open_text
from service.reading.grid import Grid
from service.reading.options import ReadOptions
from service.reading.parquet import read_parquet
from service.reading.refusals import check_expanded_size, check_shape, no_rows, too_large
from service.settings import TableLimits

Cell = bool | int | float | str | None

_GZIP = b"\x1f\x8b"
_SIGNATURES = {"parquet": rb"PAR1[\x15\0]", "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0"}
_UNSUPPORTED = {
    "a PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)",
    "compressed, but not by gzip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf",
    "in the format of R, SPSS, Stata, Arrow or SQLite": (
        rb"RD[XA]\d\n|X\n\0\0|\$FL[23]|<stata_dta>|ARROW1\0|SQLite format 3"
    ),
}
_JSON = re.compile(
    BETWEEN_VALUES.pattern + r'(\{\s*["}]|\[\s*([\[{"\]]|(-?[\d.eE+-]+|null|NaN)\s*(,|\]\s*$)))'
)


def read_grid(path: Path, options: ReadOptions, limits: TableLimits) -> Grid:
    if not _start(path).startswith(_GZIP):
        return _read_unpacked(path, options, limits)
    with NamedTemporaryFile(prefix="partita-") as unpacked:
        try:
            with gzip.open(path) as packed:
                while block := packed.read(2**20):
                    check_expanded_size(unpacked.tell() + len(block), limits)
                    unpacked.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            detail = f"The gzip file is damaged or cut short ({error}). Send it again."
            raise InputError("unreadable_file", detail) from None
        unpacked.flush()
        return _read_unpacked(Path(unpacked.name), options, limits)


def grid_of_columns(columns: dict[str, list[Cell]], limits: TableLimits) -> Grid:
    """Columns from a request, with their cells spelled as those of a JSON file are."""
    if not any(columns.values()):
        raise no_rows()
    try:
        check_lengths(columns)
    except RefusalError as refusal:
        raise InputError(*refusal.args) from None
    check_shape(len(next(iter(columns.values()))), len(columns), limits)
    cells = list(map(_inline_cells, columns.values()))
    return Grid(names=list(columns), columns=cells, place=lambda row: f"row {row + 1}")


def _inline_cells(cells: list[Cell]) -> pa.ChunkedArray:
    if set(map(type, cells)) - {type(None)} in ({int}, {float}, {int, float}):
        with suppress(pa.ArrowInvalid, OverflowError):
            return pa.chunked_array([pa.array(cells)])
    return pa.chunked_array([pa.array([cell_text(cell) or None for cell in cells], pa.string())])


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def _read_unpacked(path: Path, options: ReadOptions, limits: TableLimits) -> Grid:
    start = _start(path)
    signed = (name for name, signature in _SIGNATURES.items() if re.match(signature, start))
    kind: str | None = next(signed, None)
    kind = options.format or kind
    if kind == "parquet":
        return read_parquet(path, limits)
    if kind == "workbook":
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            check_expanded_size(sum(part.file_size for part in archive.infolist()), limits)
        return _read_converted(path, None, options, limits)
    for what, signature in _UNSUPPORTED.items():
        if not kind and re.match(signature, start):
            detail = f"The file is {what}. Send CSV, xlsx, ods, Parquet or JSON, gzipped or not."
            raise InputError("unsupported_format", detail)

    encoding, notes = (options.encoding, []) if options.encoding else detect_encoding(path)
    with open_text(path, encoding) as text:
        is_json = kind == "json" or (not kind and _JSON.match(text.read(1000)))
        while is_json and text.read(2**20):
            pass  # so that a byte that cannot be decoded is reported with its line
    grid = (_read_converted if is_json else read_delimited)(path, encoding, options, limits)
    grid.notes[:0] = notes
    return grid


def _read_converted(
    path: Path, encoding: str | None, options: ReadOptions, limits: TableLimits
) -> Grid:
    """JSON in this encoding, or a workbook if there is none."""
    with NamedTemporaryFile(prefix="partita-") as target:
        request = {
            "source": str(path),
            "target": target.name,
            "encoding": encoding,
            "sheet": options.sheet,
            "orient": options.orient,
            "decimal": options.decimal or ".",
            "size": limits.max_upload_size,
            "memory": limits.max_conversion_memory,
        }
        command = [sys.executable, "-P", converter.__file__, json.dumps(request)]
        finished = subprocess.run(command, capture_output=True, check=False)
        if re.search(rb"MemoryError|memory allocation", finished.stderr):
            raise too_large(
                f"Opening the file takes over {limits.max_conversion_memory.human_readable()} of "
                "memory. Save it as CSV, and clear any cells far from the table."
            )
        if finished.returncode:
            raise InputError("unreadable_file", "The file is damaged. Save it again, or as CSV.")
        answer = json.loads(finished.stdout)
        if refusal := answer.get("refusal"):
            code, detail, *option = refusal
            raise InputError(code, detail, parameter=f"/query/{option[0]}" if option else None)
        check_expanded_size(Path(target.name).stat().st_size, limits)
        if answer["has_header"]:
            options = options.model_copy(update={"header": 1, "first_line": None, "footer": "keep"})
        noun = "record" if answer["has_header"] else "row"
        grid = read_delimited(Path(target.name), "utf-8", options, limits, noun)
    grid.notes[:0] = answer["notes"]
    return grid
