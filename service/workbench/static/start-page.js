import { get, listDatasets, post } from "./api.js";
import { errorLine, fill, h, route, tile } from "./dom.js";
import { counted, moment } from "./format.js";
import { schemaForm } from "./schema-form.js";

export async function startPage() {
  const { own, bundled } = await listDatasets();
  const tiles = (datasets, line) =>
    h(
      "div.tiles",
      {},
      datasets.map((each) =>
        tile(
          route("data", each.id),
          each.name?.replaceAll("_", "_\u200b") ?? "Untitled data",
          `${counted(each.rows, "row")}, ${counted(each.columns.length, "column")}`,
          line(each),
        ),
      ),
    );
  return [
    h("h1", {}, "Bring a table, choose a question"),
    h(
      "p.muted",
      {},
      "Find groups, test whether they are real, choose a model, or draw a map of your data.",
    ),
    dropZone((dataset) => (location.hash = route("data", dataset.id))),
    own.length > 0 && [h("h2", {}, "Your data"), tiles(own, (each) => moment(each.created_at))],
    h("h2", {}, "Or try an example"),
    tiles(bundled, (each) => each.notes[0].split(/(?<=\.) (?=[A-Z])/)[0]),
  ];
}

/** Uploads a dropped or chosen file. If it cannot be read, offers the options that say how. */
export function dropZone(uploaded) {
  const prompt = "Drop a file here, or choose one";
  const title = h("strong", {}, prompt);
  const error = errorLine();
  const remedies = h("div");
  const input = h("input.unseen", { type: "file", onchange: () => choose(input.files[0]) });

  async function upload(file, options = {}) {
    const query = Object.entries({ name: file.name.slice(0, 200), ...options }).flatMap(
      ([name, value]) => [value].flat().map((each) => [name, each]),
    );
    fill(title, `Reading ${file.name}…`);
    try {
      await uploaded(await post(`/v1/datasets?${new URLSearchParams(query)}`, file));
    } finally {
      fill(title, prompt);
    }
  }

  async function choose(file) {
    if (!file) return;
    fill(error);
    fill(remedies);
    try {
      await upload(file);
    } catch (refusal) {
      fill(error, refusal.message);
      if (refusal.problem?.status === 422)
        fill(remedies, await readingOptions((options) => upload(file, options)));
    }
    input.value = "";
  }

  const zone = h(
    "label.card.drop",
    {
      ondragover(event) {
        event.preventDefault();
        zone.classList.add("over");
      },
      ondragleave: () => zone.classList.remove("over"),
      ondrop(event) {
        event.preventDefault();
        zone.classList.remove("over");
        choose(event.dataTransfer.files[0]);
      },
    },
    input,
    title,
    h("span.muted", {}, "CSV, Excel, OpenDocument, Parquet or JSON"),
  );
  return [zone, h("div.row", {}, error), remedies];
}

async function readingOptions(retry) {
  const { parameters } = (await get("/openapi.json")).paths["/v1/datasets"].post;
  const options = parameters
    .filter((each) => each.name !== "name")
    .map((each) => [each.name, each.schema]);
  const form = schemaForm({ properties: Object.fromEntries(options) }, { pointer: "/query" });
  return h(
    "details",
    {},
    h("summary", {}, "Say how to read the file"),
    form.element("Read it again", () => retry(form.values())),
  );
}
