"""The reader without the service round it."""

import io
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest

from engine.core.errors import InputError
from service.reading import read_file
from service.reading.options import ReadOptions
from service.settings import TableLimits


def read(content, limits=None, **options):
    with NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        return read_file(Path(file.name), ReadOptions(**options), TableLimits(**limits or {}))


def cells(content, **options):
    return read(content, **options).table.to_pydict()


def column(*texts, **options):
    """These cells read as column `x`, beside one that says nothing about the file's habits."""
    return read("k,x\n" + "".join(f'a,"{text}"\n' for text in texts), **options)


def values(*texts, **options):
    return column(*texts, **options).table["x"].to_pylist()


def roles(reading):
    return {each.name: each.role for each in reading.profile.columns}


def refusal(reader, *arguments, **options):
    with pytest.raises(InputError) as caught:
        reader(*arguments, **options)
    return caught.value


def xlsx(sheets, merged=None):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def ods(rows):
    from odf import opendocument, table, text

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="data")
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for value in row:
            if isinstance(value, str):
                line.addElement(cell := table.TableCell(valuetype="string"))
                cell.addElement(text.P(text=value))
            else:
                line.addElement(table.TableCell(valuetype="float", value=value))
    book.spreadsheet.addElement(sheet)
    book.write(sink := io.BytesIO())
    return sink.getvalue()
