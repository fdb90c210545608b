"""Methods and results, for reading in a terminal."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.console import Console
from rich.table import Table
from rich.text import Text

from service.client import Job, Json
from service.formatting import cell_text
from service.terminal.arguments import accepted

_ROWS, _COLUMNS = 10, 8
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

output, errors = Console(highlight=False), Console(stderr=True, highlight=False)


def plain(text: str, style: str = "") -> Text:
    """Users' text, which must be neither markup nor a terminal's command."""
    return Text(_CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text), style)


def show_result(job: Job) -> None:
    result = job.result
    output.print(plain(result["headline"], "bold"))
    for warning in result["warnings"]:
        output.print(plain(f"Warning: {warning['detail']}", "yellow"))
    _print_pairs(
        "",
        ((name, text) for name, value in result["summary"].items() if (text := cell_text(value))),
    )
    for name, link in result["tables"].items():
        page = job.client.request("GET", link, params={"limit": _ROWS}).json()
        if page["total"]:
            _print_page(name, page)


def show_methods(methods: Sequence[Json]) -> None:
    for family, members in groupby(methods, lambda method: method["family"]):
        _print_pairs(family, ((method["name"], method["question"]) for method in members))
    output.print("\n`partita methods NAME` explains one.")


def show_method(method: Json) -> None:
    output.print(plain(method["title"], "bold"), plain(method["question"]), sep="\n")
    output.print(plain("\n" + _unwrapped(method["description"])))
    schema = method["params_schema"]
    required = schema.get("required", [])
    explained = {
        name: f"{_unwrapped(field['description'])} ({accepted(field, name in required)})"
        for name, field in schema["properties"].items()
    }
    _print_pairs("Parameters", explained.items())
    _print_pairs("Tables", ((name, _unwrapped(text)) for name, text in method["tables"].items()))
    example = method["example"]
    words = [
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in example["params"].items()
    ]
    command = ["partita", "run", method["name"], *filter(None, [example.get("dataset")]), *words]
    output.print(plain("\nExample", "bold"), plain(shlex.join(command)), sep="\n", soft_wrap=True)


def _unwrapped(text: str) -> str:
    return re.sub(r"(?<!\n)\n(?!\n)", " ", text)


def _print_pairs(title: str, lines: Iterable[tuple[str, str]]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    for name, text in lines:
        grid.add_row(plain(name), plain(text))
    output.print(plain(f"\n{title}" if title else "", "bold"), grid, sep="\n")


def _print_page(name: str, page: Json) -> None:
    columns = page["columns"][:_COLUMNS]
    table = Table(box=None, pad_edge=False, header_style="cyan")
    for column in columns:
        is_number = column["type"] == "number"
        table.add_column(
            plain(column["name"]), justify="right" if is_number else "left", overflow="fold"
        )
    for row in page["rows"]:
        table.add_row(*(plain(cell_text(row[column["name"]])) for column in columns))
    cuts = [
        f"{len(shown)} of {total:,} {noun}"
        for shown, total, noun in (
            (page["rows"], page["total"], "rows"),
            (columns, len(page["columns"]), "columns"),
        )
        if len(shown) < total
    ]
    extent = f" ({', '.join(cuts)})" if cuts else ""
    output.print(plain(f"\n{name}", "bold") + plain(extent, "not bold dim"), table, sep="\n")
