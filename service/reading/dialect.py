"""How a text file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from service.reading.options import SEPARATORS
from service.reading.refusals import option_needed

NO_SEPARATOR = "\x1f"

csv.field_size_limit(2**31 - 1)  # cells have a limit of our own


@dataclass(frozen=True, kw_only=True)
class Dialect:
    separator: str = ","  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    backslashes: bool = False  # escape a quote, as in R's write.table
    spaced: bool = False  # a space may come between a separator and a quote
    bare_na_is_missing: bool = False  # all text is quoted, as R does it

    def regular(self, lines: str) -> str:
        """Whole lines, rewritten so that any CSV parser reads them alike."""
        if self.backslashes:
            lines = lines.replace(f"\\{self.quote}", f"{self.quote}" * 2)
        if self.spaced and self.quote:
            # Only a quote that opens a cell is followed by text, so no quoted cell is changed.
            mark, quote = re.escape(self.separator), self.quote
            lines = re.sub(rf"{mark} +(?={quote}[^{quote}{mark}\n])", self.separator, lines)
        if self.separator == " ":
            lines = lines.replace("\t", " ")
            while "  " in lines:
                lines = lines.replace("  ", " ")
            lines = lines.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
        return lines

    def may_escape(self, lines: str) -> bool:
        """Whether a backslash and a quote come before more of their cell's text."""
        return self.quote == '"' and bool(
            re.search(rf'\\"[^"\n{re.escape(self.separator)}]', lines)
        )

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


def detect_dialect(sample: str, separator: str | None, quote: str | None) -> Dialect:
    """With the `separator` and `quote` that are given, if any."""
    import clevercsv

    marks = "".join(SEPARATORS.values()) if separator is None else separator
    found = clevercsv.Detector().detect(sample, delimiters=list(marks))
    if found is None and separator is None:
        detail = "The separator is unclear. Set 'separator', such as comma, semicolon or tab."
        raise option_needed("unknown_separator", detail, "separator")
    escapes = quote == "backslash" or bool(found and found.escapechar == "\\")
    quote = quote or ("'" if found and found.quotechar == "'" else '"')
    return Dialect(
        separator=separator or (found and found.delimiter) or NO_SEPARATOR,
        quote={"none": None, "backslash": '"'}.get(quote, quote),
        backslashes=escapes and quote != "none",
    )
