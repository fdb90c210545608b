"""The files that are derived from the declarations. `python -m service.reference` writes them."""

import json
import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from engine.catalog import methods
from service.app import create_app
from service.methods import MethodDetails, details_of
from service.settings import Settings
from service.terminal.arguments import accepted

_NOTICE = "<!-- Written by `make generated` from the methods' declarations. -->"


def generated_files(root: Path) -> dict[Path, str]:
    document = create_app(Settings(), local_workers=0).openapi()
    files = {root / "openapi/openapi.json": json.dumps(document, indent=1) + "\n"}
    notes = {path.name: path.read_text("utf-8") for path in sorted(root.glob("docs/methods/*.md"))}
    for family, members in groupby(map(details_of, methods().values()), lambda each: each.family):
        sections = [_section(method, notes) for method in members]
        page = "\n\n".join([_NOTICE, f"# Reference: {family}", *sections]) + "\n"
        files[root / f"docs/reference/{family}.md"] = page
    return files


def _section(method: MethodDetails, notes: dict[str, str]) -> str:
    required = method.params_schema.get("required", [])
    parameters = (
        (name, accepted(field, name in required), field["description"])
        for name, field in method.params_schema["properties"].items()
    )
    summary = (
        (name, field.get("description", ""))
        for name, field in method.summary_schema["properties"].items()
    )
    manual = _manual_of(method.name, notes)
    return "\n\n".join(
        [
            f"## `{method.name}`",
            f"**{method.question}** {method.description}",
            f"[Formulas, defaults and departures from the papers](../methods/{manual})."
            + " A finished job can `predict`." * method.predicts,
            f"```json\n{json.dumps(method.example)}\n```",
            _table(["parameter", "takes", "meaning"], parameters),
            _table(["summary", "meaning"], summary),
            _table(["table", "holds"], method.tables.items()),
            _table(["chart", "shows"], method.charts.items()),
            "[Sources](../sources.md):\n\n"
            + "\n".join(f"- {source.rstrip('.')}" for source in method.sources),
        ]
    )


def _manual_of(name: str, notes: dict[str, str]) -> str:
    """The section that has the method in its heading, or else the page of its name."""
    for page, text in notes.items():
        if heading := re.search(rf"^#+ (.*`{name}`.*)", text, re.MULTILINE):
            anchor = re.sub(r"[^\w -]", "", heading[1].lower()).replace(" ", "-")
            return f"{page}#{anchor}"
    return f"{name}.md"


def _table(header: list[str], rows: Iterable[tuple[Any, ...]]) -> str:
    lines = [header, ["---"] * len(header), *([f"`{name}`", *rest] for name, *rest in rows)]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for path, content in generated_files(Path.cwd()).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, "utf-8")
