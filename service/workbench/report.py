"""A result as one HTML page that needs nothing else."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape
from typing import Any

from service.formatting import cell_text
from service.jobs.views import Result
from service.table_output import TableOptions, read_page
from service.workbench.pages import STATIC
from workers.blobs import Blobs
from workers.records import StoredResult

_ROWS, _COLUMNS = 100, 30
_SCRIPTS = ["vendor/vega.min.js", "vendor/vega-lite.min.js", "vendor/vega-embed.min.js", "chart.js"]
_DRAW_ALL = """for (const place of document.querySelectorAll("[data-spec]"))
  drawChart(place, JSON.parse(place.dataset.spec));"""


def render_report(result: Result, stored: StoredResult, blobs: Blobs) -> str:
    script, policy = _script_and_policy()
    charts = (
        f'<figure class="card chart" data-spec="{escape(blobs.read(digest).decode())}"></figure>'
        for digest in stored.charts.values()
    )
    tables = (
        _table(name, read_page(blobs.path(digest), TableOptions(limit=_ROWS)))
        for name, digest in stored.tables.items()
    )
    steps = [*result.provenance.upstream, result.provenance]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(result.headline)}</title>
<style>{(STATIC / "style.css").read_text(encoding="utf-8")}</style>
<main><p class="eyebrow">Partita: {escape(result.provenance.method)}</p>
<h1>{escape(result.headline)}</h1>
{"".join(f'<p class="notice">{escape(each.detail)}</p>' for each in result.warnings)}
{_facts(result.summary)}
<div class="charts">{"".join(charts)}</div>
{"".join(tables)}
<h2>How this was computed</h2>
{"".join(_facts(step.model_dump(exclude={"upstream"}, exclude_none=True)) for step in steps)}
</main><script>{script}</script></html>"""


@cache
def _script_and_policy() -> tuple[str, str]:
    """The policy allows this one script, wherever the page is saved and opened."""
    parts = [(STATIC / name).read_text(encoding="utf-8") for name in _SCRIPTS]
    script = "\n;".join([*parts, _DRAW_ALL])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return script, f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"


def _facts(values: Mapping[str, Any]) -> str:
    items = (
        f"<div{' class=wide' * (len(text) > 24)}><dt>{escape(name.replace('_', ' '))}</dt>"
        f"<dd>{escape(text)}</dd></div>"
        for name, value in values.items()
        if (text := cell_text(value))
    )
    return f'<dl class="card facts">{"".join(items)}</dl>'


def _table(name: str, page: Mapping[str, Any]) -> str:
    columns = page["columns"][:_COLUMNS]

    def line(tag: str, texts: Iterable[str]) -> str:
        cells = (
            f'<{tag} class="{column["type"]}">{escape(text)}</{tag}>'
            for column, text in zip(columns, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    names = [column["name"] for column in columns]
    body = (line("td", (cell_text(row[name]) for name in names)) for row in page["rows"])
    extent = (
        f"{len(page['rows']):,} of {page['total']:,} rows, "
        f"{len(columns):,} of {len(page['columns']):,} columns"
    )
    return (
        f'<h2>{escape(name.replace("_", " ").capitalize())}</h2><p class="muted">{extent}</p>'
        f'<div class="card scroll" tabindex="0"><table><thead>{line("th", names)}</thead>'
        f"<tbody>{''.join(body)}</tbody></table></div>"
    )
