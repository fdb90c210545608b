"""The files that are derived from the declarations. `python -m service.reference` writes them."""

import json
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from engine.catalog import methods
from service.app import create_app
from service.methods import MethodDetails, details_of
from service.settings import Settings
from service.terminal.arguments import accepted

_NOTICE = "<!-- Written by `make generated` from engine/{family}/methods. Edit the files there. -->"


def generated_files(root: Path) -> dict[Path, str]:
    document = create_app(Settings(), local_workers=0).openapi()
    files = {root / "openapi/openapi.json": json.dumps(document, indent=1) + "\n"}
    for family, members in groupby(map(details_of, methods().values()), lambda each: each.family):
        files[root / f"docs/reference/{family}.md"] = _page(family, list(members), root)
    return files


def _page(family: str, members: list[MethodDetails], root: Path) -> str:
    texts = {
        path.stem: path.read_text("utf-8").strip()
        for path in root.glob(f"engine/{family}/methods/*.md")
    }
    parts = [
        _NOTICE.format(family=family),
        f"# Reference: {family}",
        "\n".join(f"- [`{each.name}`](#{each.name}): {each.question}" for each in members),
        texts.get("_shared"),
        *(_section(method, texts[method.name]) for method in members),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _section(method: MethodDetails, text: str) -> str:
    required = method.params_schema.get("required", [])
    parameters = (
        (name, accepted(field, name in required), field["description"])
        for name, field in method.params_schema["properties"].items()
    )
    summary = (
        (name, field.get("description", ""))
        for name, field in method.summary_schema["properties"].items()
    )
    return "\n\n".join(
        [
            f"## `{method.name}`",
            method.description + " A finished job can `predict`." * method.predicts,
            f"```json\n{json.dumps(method.example)}\n```",
            text,
            "### Parameters and results",
            _table(["parameter", "takes", "meaning"], parameters),
            _table(["summary", "meaning"], summary),
            _table(["table", "holds"], method.tables.items()),
            _table(["chart", "shows"], method.charts.items()),
            "[Sources](../sources.md):\n\n"
            + "\n".join(f"- {source.rstrip('.')}" for source in method.sources),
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
