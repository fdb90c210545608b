import { get } from "./api.js";
import { errorLine, fill, h, prose, reporting, route, save } from "./dom.js";
import { cellText, titled } from "./format.js";
import { tableView } from "./table-view.js";

export async function resultView(job, method) {
  const { headline, warnings, summary, charts } = job.result;
  const [tables, ...figures] = await Promise.all([
    tablesView(job, method),
    ...Object.entries(charts).map(([name, path]) => chartView(name, path, method.charts[name])),
  ]);
  return [
    h("h1", {}, headline),
    warnings.map((warning) => h("p.notice", {}, warning.detail)),
    factsView(summary, method.summary_schema?.properties ?? {}),
    h("div.charts", {}, figures),
    tables,
  ];
}

function factsView(summary, described) {
  // The counts of rows come first in the API, but are seldom the answer.
  const isCount = ([name]) => name.startsWith("rows_");
  const ordered = Object.entries(summary).toSorted((a, b) => isCount(a) - isCount(b));
  const facts = ordered.map(([name, value]) => {
    const text = cellText(value);
    const title = described[name]?.description;
    return (
      text &&
      h(
        text.length > 24 ? "div.wide" : "div",
        { title },
        h("dt", {}, titled(name)),
        h("dd", {}, text),
      )
    );
  });
  return h("dl.card.facts", {}, facts);
}

async function chartView(name, path, description) {
  const spec = await get(path);
  const place = h("div.chart");
  const { view } = await drawChart(place, spec);
  const download = (text, extension, address) =>
    h("button.link", { onclick: async () => save(await address(), `${name}.${extension}`) }, text);
  const source = () =>
    URL.createObjectURL(new Blob([JSON.stringify(spec)], { type: "application/json" }));
  return h(
    place.querySelector("svg").getAttribute("width") > 820 ? "figure.card.broad" : "figure.card",
    {},
    place,
    h(
      "figcaption",
      {},
      h("div", {}, prose(description)),
      download("PNG", "png", () => view.toImageURL("png", 2)),
      " · ",
      download("SVG", "svg", () => view.toImageURL("svg")),
      " · ",
      download("Vega-Lite", "vl.json", source),
    ),
  );
}

async function tablesView(job, method) {
  const tables = Object.entries(job.result.tables);
  if (!tables.length) return null;
  const [place, error] = [h("div"), errorLine()];
  const tabs = tables.map(([name], index) =>
    h("button", { onclick: reporting(error, () => open(index)) }, titled(name)),
  );
  async function open(index) {
    const [name, path] = tables[index];
    tabs.forEach((tab, other) => (tab.ariaPressed = String(other === index)));
    const feed = h("a", { href: route("data", `job:${job.id}/${name}`) }, "Analyse this table");
    const view = await tableView(path, { actions: [feed] });
    if (tabs[index].ariaPressed === "true")
      fill(place, h("p.muted", {}, prose(method.tables[name])), view);
  }
  await open(0);
  return [h("h2", {}, "Tables"), h("div.tabs", {}, tabs), error, place];
}
