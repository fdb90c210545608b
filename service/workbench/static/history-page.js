import { get } from "./api.js";
import { errorLine, h, reporting, route } from "./dom.js";
import { moment, titled } from "./format.js";

export async function historyPage() {
  const titles = new Map((await get("/v1/methods")).items.map(({ name, title }) => [name, title]));
  const [body, error] = [h("tbody"), errorLine()];
  const older = h("button", { onclick: reporting(error, load) }, "Older jobs");
  let cursor;

  function line(job) {
    const status =
      job.status === "running" ? `running, ${Math.floor(100 * job.progress)}%` : job.status;
    return h(
      "tr",
      {},
      h(
        "td",
        {},
        h("a", { href: route("jobs", job.id) }, titles.get(job.method) ?? titled(job.method)),
      ),
      h(`td.${job.status}`, {}, status),
      h("td", {}, moment(job.created_at)),
      h("td", {}, job.label),
    );
  }

  async function load() {
    const page = await get("/v1/jobs", cursor ? { cursor } : {});
    body.append(...page.items.map(line));
    cursor = page.next_cursor;
    older.hidden = !cursor;
  }

  await load();
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      ["Analysis", "Status", "Submitted", "Label"].map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return [
    h("h1", {}, "Jobs"),
    body.children.length
      ? h("div.card.scroll", { tabindex: 0 }, h("table", {}, head, body))
      : h("p.muted", {}, "No jobs yet. ", h("a", { href: route() }, "Start from some data.")),
    h("div.row", {}, older),
    error,
  ];
}
