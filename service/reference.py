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
    # The page that has the method in a heading, or else in its name.
    heading = re.compile(rf"^#+ .*\b{method.name}\b", re.MULTILINE)
    page = next((name for name in notes if heading.search(notes[name])), f"{method.name}.md")
    return "\n\n".join(
        [
            f"## `{method.name}`",
            f"**{method.question}** {method.description}",
            f"[Formulas, defaults and departures from the papers](../methods/{page})."
            + " A finished job can `predict`." * method.predicts,
            f"```json\n{json.dumps(method.example)}\n```",
            _table(["parameter", "takes", "meaning"], parameters),
            _table(["summary", "meaning"], summary),
            _table(["table", "holds"], method.tables.items()),
            _table(["chart", "shows"], method.charts.items()),
            "Sources:\n\n" + "\n".join(f"- {source}" for source in method.sources),
        ]
    )


def _table(header: list[str], rows: Iterable[tuple[Any, ...]]) -> str:
    lines = [header, ["---"] * len(header), *([f"`{name}`", *rest] for name, *rest in rows)]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for path, content in generated_files(Path.cwd()).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, "utf-8")
