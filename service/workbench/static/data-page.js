import { describeData, get, isJobTable, post } from "./api.js";
import { errorLine, h, reporting, route, select, tile } from "./dom.js";
import { counted, titled } from "./format.js";
import { tableView } from "./table-view.js";

const TYPES = ["number", "category", "date", "label"].map((type) => [type, type]);

export async function dataPage(reference) {
  const [data, { items }] = await Promise.all([
    describeData(reference),
    get("/v1/methods", { dataset: reference }),
  ]);
  const error = errorLine();
  const profiles = new Map(data.columns.map((column) => [column.name, column]));

  function typeControl(name) {
    const column = profiles.get(name);
    if (!column || isJobTable(reference)) return null;
    const retype = reporting(error, async ({ target }) => {
      const path = `/v1/datasets/${encodeURIComponent(reference)}/derive`;
      const wanted = target.value;
      target.value = type;
      location.hash = route("data", (await post(path, { types: { [name]: wanted } })).id);
    });
    const type = column.role === "label" ? "label" : column.type;
    return [
      select({ "aria-label": `Type of ${name}`, onchange: retype }, TYPES, type),
      column.missing > 0 && h("small", {}, `${column.missing.toLocaleString("en")} missing`),
      column.stray && h("small.error", {}, `“${column.stray.text}” in row ${column.stray.row}`),
    ];
  }

  const unsuited = items.filter((method) => method.objection);
  const tiles = (methods) =>
    h(
      "div.tiles",
      {},
      methods.map((each) =>
        tile(route("data", reference, each.name), each.question, each.objection ?? each.title),
      ),
    );
  const families = Map.groupBy(
    items.filter((method) => !method.objection),
    (method) => method.family,
  );
  return [
    h(
      "p.eyebrow",
      {},
      `${counted(data.rows, "row")}, ${counted(data.columns.length, "column")}`,
      data.job && [", from ", h("a", { href: route("jobs", data.job) }, "a job")],
    ),
    h("h1", {}, data.name),
    data.notes.length > 0 &&
      h(
        "ul.notes",
        {},
        data.notes.map((note) => h("li", {}, note)),
      ),
    error,
    await tableView(data.rowsPath, { rows: 6, digits: 15, underName: typeControl }),
    h("h2", {}, "What do you want to know?"),
    [...families].map(([family, methods]) => [h("h3", {}, titled(family)), tiles(methods)]),
    unsuited.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, `${counted(unsuited.length, "method")} that may not suit this data`),
        tiles(unsuited),
      ),
  ];
}
