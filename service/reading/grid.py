"""A table's cells before they are typed, whatever format they came in."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Literal

import pyarrow as pa

from engine.core.errors import quoted
from service.reading.spellings import plain_text

_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")


@dataclass(eq=False, kw_only=True)
class Grid:
    names: list[str]
    columns: list[pa.ChunkedArray]  # typing empties this list, to free the text as it goes
    place: Callable[[int], str]  # from a row's index to, say, "line 7"
    labels: set[int] = field(default_factory=set)  # the positions of columns that name the rows
    # When the point of 1.234 may separate thousands, in a file that does not show its habit.
    doubt_points: Literal["never", "among whole numbers", "always"] = "never"
    notes: list[str] = field(default_factory=list)


def heading(cell: str) -> str:
    """A column's name, or nothing where a program has made one up."""
    name = re.sub(r"[\x00-\x1f]+", " ", plain_text(cell))
    return "" if _NO_NAME.fullmatch(name) else name


def name_columns(grid: Grid) -> None:
    """Give every column a name of its own."""
    headings = list(map(heading, grid.names))
    if not headings[0] and len(headings) > 1 and any(headings):
        grid.labels.add(0)
    taken, seen, repeated = set(headings), set[str](), []
    suffixes = dict.fromkeys(headings, 2)
    for position, given in enumerate(headings):
        name = stem = given or ("label" if position in grid.labels else f"column{position + 1}")
        if given in seen or (not given and name in taken):
            suffix = next(n for n in count(suffixes.get(stem, 2)) if f"{stem}_{n}" not in taken)
            name, suffixes[stem] = f"{stem}_{suffix}", suffix + 1
            repeated += [name] * bool(given)
        if given:
            seen.add(given)
        taken.add(name)
        grid.names[position] = name
    if any(headings):  # pandas' index may have several levels, or have been saved twice
        grid.labels.update(takewhile(lambda at: not headings[at], count()))
    if repeated:
        grid.notes.append(f"Columns that repeated a name are now {quoted(repeated)}.")


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "lines 1, 2, 3"."""
    return f"{noun}{'s' * (len(numbers) > 1)} " + quoted(numbers).replace("'", "")
