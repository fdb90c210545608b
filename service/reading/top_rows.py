"""The rows at the top of a file or sheet, by which its layout is judged."""

from collections import Counter

from engine.core.errors import InputError
from service.reading.refusals import option_needed
from service.reading.spellings import SPACES, Kind, kind_of

_COLUMNS_JUDGED = 40


class Row:
    def __init__(self, line: int, cells: list[str], after_gap: bool) -> None:
        self.line, self.cells, self.after_gap = line, cells, after_gap
        self.text = [cell.strip(SPACES) for cell in cells[:_COLUMNS_JUDGED]]
        self.filled = {position for position, cell in enumerate(self.text) if cell}
        self.kinds: dict[int, Kind] = {
            position: kind
            for position in self.filled
            if (kind := kind_of(self.text[position])) != "missing"
        }

    def recurs(self, position: int, below: list[Row]) -> bool:
        """Whether this cell is seen again in its column, as a value may be and a name is not."""
        others = (each.text for each in below if each.text != self.text)
        return any(text[position : position + 1] == [self.text[position]] for text in others)

    def header_or_data(self, noun: str, other_header: int = 0) -> InputError:
        detail = (
            f"{noun.capitalize()} {self.line} could be a header or data: "
            f"'{', '.join(self.text[:4])}'. "
            f"Set header={self.line}, or header={other_header} if it is data."
        )
        return option_needed("ambiguous_header", detail, "header")


class Body:
    """What rows of data are like, learnt from the lower rows, which titles do not reach."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows[len(rows) // 2 :][:12]
        if len(rows) > 2 and len(self.rows[-1].filled) < 2 <= len(self.rows[0].filled):
            self.rows = self.rows[:-1]
        self.width = max(len(row.text) for row in self.rows)
        self.filled = set[int]().union(*(row.filled for row in self.rows))
        self.kinds: dict[int, Kind] = {}  # of the columns that hold numbers or dates
        for position in self.filled:
            votes = Counter(row.kinds.get(position) for row in self.rows)
            kind: Kind = "date" if votes["date"] > votes["number"] else "number"
            if votes[kind] >= max(votes["word"], 1):
                self.kinds[position] = kind

    def values_in(self, row: Row) -> int:
        return sum(row.kinds.get(position) == kind for position, kind in self.kinds.items())

    def words_in(self, row: Row) -> int:
        """Cells that could not be data where they stand."""
        return sum(row.kinds.get(position, kind) != kind for position, kind in self.kinds.items())

    def misfit(self, row: Row) -> tuple[int, bool]:
        """How badly a row would do as the header. Its first cell may be empty."""
        return len(self.filled - row.filled - {0}), max(row.filled) >= self.width
