"""The lines of data as columns of text, a block at a time.

Arrow parses a block in which every line is a full record. It cannot say what is wrong with any
other, so those are first made even in Python, which is ten times slower.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from service.reading.compact import gathered, packed, repeats
from service.reading.dialect import Dialect
from service.reading.refusals import no_rows, too_large
from service.reading.rows import Shape, even_rows, is_blank
from service.reading.text_bytes import single_digits
from service.reading.threads import map_ahead

LONGEST_LINE = 2**23
_BLOCK = 2**20
_JOINED, _GROUPS = 2**24, 8
_FEWEST_PACKED = 2000
_PER_COLUMN = 2**13  # about the bytes that Arrow spends on each column of each block


@dataclass(frozen=True)
class Block:
    """Whole lines in a regular dialect, as UTF-8."""

    content: bytes
    lines: range  # as the user's file counts

    def text(self) -> StringIO:
        return StringIO(self.content.decode())


@dataclass(frozen=True)
class _Attempt:
    block: Block
    cells: pa.Table | None = None  # if every line is a full record
    ends_blank: bool = False


class BlockParser:
    def __init__(self, dialect: Dialect, shape: Shape, first_line: int, size: int) -> None:
        self._dialect, self._shape, self._first_line = dialect, shape, first_line
        # Many short columns are parsed as one long one, row after row, and dealt out afterwards.
        self._as_one = shape.width > 200 and size < min(4 * _PER_COLUMN * shape.width, 2**29)
        self.block_size = _BLOCK if self._as_one else max(_BLOCK, _PER_COLUMN * shape.width)
        self._is_large = size > 2 * self.block_size
        self._rows = 0
        self._repeating: list[bool] = []  # for each column, as its first run of blocks shows
        self._passed = array("q")  # for each line that begins no row, the next row's index
        self.left_out: list[int] = []  # lines
        # Of the records that span lines: the first, and whether each of their lines is like a row.
        self.first_spanning: int | None = None
        self.spans_only_rows = shape.width > 1

    def line_of(self, row: int) -> int:
        return self._first_line + row + bisect_right(self._passed, row)

    def columns(self, blocks: Iterable[Block]) -> list[pa.ChunkedArray]:
        parts = self._parts(map_ahead(self._attempt, blocks, self._is_large))
        # Only in large arrays does a column's memory become free for others once it is typed.
        runs = iter(lambda: list(islice(parts, _JOINED // self.block_size or 1)), [])
        joined = [self._joined(run) for run in runs]
        columns = list(zip(*joined, strict=True))[::-1]
        joined.clear()
        parts_of_each = (columns.pop() for _ in range(len(columns)))
        whole = list(map_ahead(gathered, parts_of_each, any(self._repeating)))
        if self._is_large:
            pa.default_memory_pool().release_unused()
        return whole

    def _joined(self, run: list[pa.Table]) -> list[pa.Array]:
        """The columns of these parts, which are used up."""
        texts = pa.concat_tables(run).columns
        run.clear()
        if self._as_one:
            return self._dealt(texts.pop().combine_chunks())
        is_long = self._is_large and len(texts[0]) >= _FEWEST_PACKED
        if not self._repeating:
            self._repeating = (
                list(map_ahead(repeats, texts, True)) if is_long else [False] * len(texts)
            )
        return list(map_ahead(_join, zip(texts, self._repeating, strict=True), is_long))

    def _dealt(self, cells: pa.Array) -> list[pa.Array]:
        width, columns = self._shape.width, list[pa.Array]()
        rows = np.arange(0, len(cells), width, dtype=np.int32)
        # In groups, each of which is freed once its columns are typed.
        for positions in np.array_split(np.arange(width, dtype=np.int32), _GROUPS):
            group = cells.take(np.add.outer(positions, rows).ravel())
            if self._is_large:  # digits, unlike other levels, read alike whichever a column uses
                group = single_digits(pa.chunked_array([group])) or group
            columns += (group.slice(at, len(rows)) for at in range(0, len(group), len(rows)))
        return columns

    def _parts(self, attempts: Iterator[_Attempt]) -> Iterator[pa.Table]:
        after_gap = False
        for attempt in attempts:
            if attempt.cells is None:
                yield from self._evened(attempt.block, attempts, after_gap)
            else:
                self._rows += len(attempt.block.lines)
                yield attempt.cells
            after_gap = attempt.ends_blank
        if not self._rows:
            raise no_rows()

    def _attempt(self, block: Block) -> _Attempt:
        content, width = block.content, self._shape.width
        last = content[content.rfind(b"\n", 0, -1) + 1 :].decode()
        (_, cells), *closed = self._dialect.records([last, "\n"])
        # Without a word, Arrow would close the quote, or garble what follows an escaped one.
        if not closed or (b"\\" in content and self._dialect.may_escape(content.decode())):
            return _Attempt(block)
        if self._as_one:
            separator = self._dialect.separator.encode()
            if any(line.count(separator) != width - 1 for line in content.splitlines()):
                return _Attempt(block)
        with suppress(pa.ArrowInvalid):
            table = self._parse(content)
            if table.num_rows * table.num_columns == len(block.lines) * width:
                return _Attempt(block, table, is_blank(cells))
        return _Attempt(block)

    def _evened(
        self, block: Block, later: Iterator[_Attempt], after_gap: bool
    ) -> Iterator[pa.Table]:
        """From this block to the first that ends with a row of data, and so leaves nothing open."""
        settled = 0  # the line below the last such row

        def lines() -> Iterator[str]:
            nonlocal block
            yield from block.text()
            while settled != block.lines.stop and (attempt := next(later, None)):
                block = attempt.block
                yield from block.text()

        even, start = bytearray(), block.lines.start
        rows = even_rows(lines(), self._dialect, self._shape, start, self.left_out, after_gap)
        for line, record in rows:
            if len(record) > LONGEST_LINE:
                raise too_large(f"Line {line} is longer than {LONGEST_LINE:,} characters.")
            if len(even) > self.block_size:
                yield self._parse(bytes(even))
                even.clear()
            even += f"{record}\n".encode()
            self._pass_to(line)
            self._rows += 1
            if "\n" in record:
                self._note_spanning(line, record)
            if record.strip(self._dialect.separator):
                settled = line + record.count("\n") + 1
        self._pass_to(block.lines.stop)
        if even:
            yield self._parse(bytes(even))

    def _note_spanning(self, line: int, record: str) -> None:
        self.first_spanning = self.first_spanning or line
        separator, gaps = self._dialect.separator, self._shape.width - 1
        self.spans_only_rows = self.spans_only_rows and all(
            each.count(separator) == gaps for each in record.split("\n") if each
        )

    def _pass_to(self, line: int) -> None:
        if count := line - self._first_line - self._rows - len(self._passed):
            self._passed.extend([self._rows] * count)

    def _parse(self, content: bytes) -> pa.Table:
        if not self._as_one:
            return _parse(content, self._dialect, self._shape.width)
        # No line end of the file's own is spelled so, and those within quotes can be put back.
        separator = self._dialect.separator
        table = _parse(content.replace(separator.encode(), b"\r\n"), self._dialect, 1)
        if self._dialect.quote and self._dialect.quote.encode() in content:
            return pa.table([pc.replace_substring(table[0], "\r\n", separator)], table.column_names)
        return table


def _join(column: tuple[pa.ChunkedArray, bool]) -> pa.Array:
    text, is_repeating = column
    return packed(text) if is_repeating else text.combine_chunks()


def _parse(content: bytes, dialect: Dialect, width: int) -> pa.Table:
    names = list(map(str, range(width)))
    return pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(content), use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=["", "NA"] if dialect.bare_na_is_missing else [""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=not dialect.bare_na_is_missing,
        ),
    )
