"""How a text file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from engine.core.errors import InputError
from service.reading.options import SEPARATORS, ReadOptions
from service.reading.refusals import option_needed
from service.reading.spellings import COMMENT, kind_of

_SAMPLE_LENGTH = 4000
_NO_SEPARATOR = "\x1f"
_DECLARATION = re.compile(r'"?sep=(?P<separator>[\t -/:-@|])"?\s*$', re.IGNORECASE)

csv.field_size_limit(2**31 - 1)  # cells have a limit of our own


@dataclass(frozen=True, kw_only=True)
class Dialect:
    separator: str = ","  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    backslashes: bool = False  # escape a quote, as in R's write.table
    spaced: bool = False  # a space may come between a separator and a quote
    bare_na_is_missing: bool = False  # all text is quoted, as R does it

    @property
    def is_regular(self) -> bool:
        return not (self.backslashes or self.spaced or self.separator == " ")

    def regular(self, lines: str) -> str:
        """Whole lines, rewritten so that any CSV parser reads them alike."""
        if self.backslashes:
            lines = lines.replace(f"\\{self.quote}", f"{self.quote}" * 2)
        if self.spaced:
            lines = re.sub(f"(?<={re.escape(self.separator)}) +(?={self.quote})", "", lines)
        if self.separator == " ":
            lines = lines.replace("\t", " ")
            while "  " in lines:
                lines = lines.replace("  ", " ")
            lines = lines.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
        return lines

    def records(
        self, lines: Iterable[str], strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Each record's cells, after the number of its first line."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            strict=strict,
        )
        line = 1
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1


def detect_dialect(head: list[str], options: ReadOptions) -> tuple[Dialect, list[str]]:
    """The dialect of a file that begins with these lines, and notes on what was inferred."""
    declared = _DECLARATION.match(head[0])
    separator = declared["separator"] if declared else None
    separator = separator if options.separator is None else options.separator
    start = (options.header or options.first_line or 1) - 1
    lines = [line for line in head[start:] if line.strip() and not COMMENT.match(line)]
    lines = lines[: max(sum(end < _SAMPLE_LENGTH for end in accumulate(map(len, lines))), 4)]
    sample = "".join(lines)

    quote, backslashes = '"', False
    if separator != "" and sample:
        import clevercsv

        candidates = [separator] if separator else [mark for mark in SEPARATORS.values() if mark]
        found = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=candidates)
        if found is None and separator is None:
            detail = "The separator is unclear. Set 'separator', such as comma, semicolon or tab."
            raise option_needed("unknown_separator", detail, "separator")
        if found:
            quote = "'" if found.quotechar == "'" else '"'
            backslashes = found.escapechar == "\\"
            if separator is None and not _one_value_a_line(
                lines, found.delimiter or "", bool(options.header)
            ):
                separator = found.delimiter

    dialect = Dialect(
        separator=separator or _NO_SEPARATOR,
        quote=None if options.quote == "none" else options.quote or quote,
    )
    notes = []
    if options.separator is None and separator and separator != ",":
        names = {mark: name for name, mark in SEPARATORS.items()}
        notes.append(f"The separator is the {names.get(separator, separator)}.")
    if dialect.quote == "'" and not options.quote:
        notes.append("Cells are quoted with apostrophes.")
    return _with_habits(dialect, sample, backslashes), notes


def _one_value_a_line(lines: list[str], separator: str, headed: bool) -> bool:
    """Whether what looks like a separator is part of `1,5` or `3 May 2020`, or of their heading."""
    values = [line for line in lines if kind_of(line) in ("number", "date")]
    others = [line for line in lines if kind_of(line) == "word"]

    def split(some: list[str]) -> bool:
        return any(separator in line.strip() for line in some)

    if separator == "," and not others and split(values) and not headed:
        if len(values) < len(lines) or any(re.search(r",0\d|^[^,]*$", line) for line in values):
            return True
        raise _one_cell_or_more(values[0], "comma")
    if len(values) >= len(others):
        return not split(values) or (bool(others) and not split(others))
    words = "".join(lines).split()
    if separator == " " and not any('"' in word or kind_of(word) == "number" for word in words):
        raise _one_cell_or_more(max(lines, key=len), "space")
    return False


def _one_cell_or_more(line: str, separator: str) -> InputError:
    detail = (
        f"'{line.strip()[:100]}' could be one cell or several. "
        f"Set separator=none or separator={separator}."
    )
    return option_needed("ambiguous_separator", detail, "separator")


def _with_habits(dialect: Dialect, sample: str, backslashes: bool) -> Dialect:
    if not dialect.quote:
        return dialect
    sample = sample.replace(f"\\{dialect.quote}", "") if backslashes else sample
    bare, quoted_cells = re.subn(f"{dialect.quote}[^{dialect.quote}]*{dialect.quote}", "", sample)
    words = set(re.findall(r"[^\W\d]+", bare)) - {"NA", "NaN", "Inf", "TRUE", "FALSE", "e", "E"}
    return replace(
        dialect,
        backslashes=backslashes,
        spaced=dialect.separator not in " \t" and f"{dialect.separator} " in bare,
        bare_na_is_missing=sample[:1] == dialect.quote and quoted_cells > 0 and not words,
    )
