import { get, link } from "./api.js";
import { errorLine, fill, h, reporting, save } from "./dom.js";
import { cellText, counted } from "./format.js";

const MOST_COLUMNS = 100;

/** A table of the API, paged and sorted by the service, so that sorting covers every row. */
export async function tableView(
  path,
  { rows = 12, digits, underName = () => null, actions = [] } = {},
) {
  const query = { offset: 0, limit: rows };
  const error = errorLine();
  const body = h("tbody");
  const extent = h("span.muted", { "aria-live": "polite" });
  const change = (changes) =>
    reporting(error, async () => draw(await get(path, Object.assign(query, changes()))));
  const previous = h(
    "button",
    { onclick: change(() => ({ offset: query.offset - rows })) },
    "Previous",
  );
  const next = h("button", { onclick: change(() => ({ offset: query.offset + rows })) }, "Next");

  const first = await get(path, query);
  const columns = first.columns.slice(0, MOST_COLUMNS);
  const headers = columns.map(({ name, type }) => {
    const sort = change(() => ({
      sort: name,
      descending: query.sort === name && !query.descending,
      offset: 0,
    }));
    const title = type === "list" ? name : h("button.link", { onclick: sort }, name);
    return h(`th.${type}`, { scope: "col" }, title, underName(name));
  });

  function draw(page) {
    fill(
      body,
      page.rows.map((row) =>
        h(
          "tr",
          {},
          columns.map(({ name, type }) => h(`td.${type}`, {}, cellText(row[name], digits))),
        ),
      ),
    );
    columns.forEach(({ name }, index) => {
      headers[index].ariaSort =
        name !== query.sort ? null : query.descending ? "descending" : "ascending";
    });
    const end = query.offset + page.rows.length;
    const paged = page.total > rows;
    fill(
      extent,
      paged && `${(query.offset + 1).toLocaleString("en")} to ${end.toLocaleString("en")} of `,
      counted(page.total, "row"),
      columns.length < page.columns.length && `, the first ${columns.length} columns`,
    );
    Object.assign(previous, { hidden: !paged, disabled: query.offset === 0 });
    Object.assign(next, { hidden: !paged, disabled: end >= page.total });
  }

  draw(first);
  const download = (format, text) =>
    h(
      "button.link",
      { onclick: reporting(error, async () => save(await link(`${path}?format=${format}`), "")) },
      text,
    );
  return h(
    "div",
    {},
    h(
      "div.card.scroll",
      { tabindex: 0 },
      h("table", {}, h("thead", {}, h("tr", {}, headers)), body),
    ),
    h(
      "div.row",
      {},
      extent,
      actions,
      download("csv", "CSV"),
      download("parquet", "Parquet"),
      h("span.pager", {}, previous, next),
    ),
    error,
  );
}
