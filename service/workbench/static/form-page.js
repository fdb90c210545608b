import { NO_DATA, describeData, get, listDatasets, post } from "./api.js";
import { h, prose, route } from "./dom.js";
import { schemaForm } from "./schema-form.js";

const ANY_TYPE = ["number", "category", "date"];
const REQUEST_FIELDS = {
  each_group: {
    description: "Run once for each value of this column.",
    "x-column": { types: ANY_TYPE },
    pointer: "/each/group",
  },
  each_column: {
    description: "Or once for each of these, in place of the first choice of column above.",
    "x-column": { types: ANY_TYPE, many: true },
    pointer: "/each/columns",
  },
  seed: { description: "The same seed gives the same result.", type: "integer", default: 0 },
  label: { description: "Your own name for the job.", type: "string" },
};

/** `copiedJob` is a job whose request the form starts from. */
export async function formPage(reference, name, copiedJob) {
  const [data, method, copied] = await Promise.all([
    describeData(reference),
    get(`/v1/methods/${encodeURIComponent(name)}`),
    copiedJob && get(`/v1/jobs/${encodeURIComponent(copiedJob)}`),
  ]);
  const dataset = reference === NO_DATA ? undefined : reference;
  const schema = method.params_schema;
  const namesDatasets = Object.values(schema.properties).some((property) => property["x-dataset"]);
  const datasets = namesDatasets ? Object.values(await listDatasets()).flat() : [];
  const start = copied ?? (method.example.dataset === dataset ? method.example : {});
  const params = schemaForm(schema, {
    pointer: "/params",
    initial: withoutNulls(start.params),
    columns: data.columns,
    datasets,
  });
  const initial = {
    seed: start.seed,
    label: start.label,
    each_group: start.each?.group,
    each_column: start.each?.columns,
  };
  const more = schemaForm(
    { properties: REQUEST_FIELDS },
    { pointer: "", initial: withoutNulls(initial), columns: data.columns },
  );

  async function run() {
    const { each_group: group, each_column: columns, ...rest } = more.values();
    const each = group || columns ? { group, columns } : undefined;
    const job = await post("/v1/jobs", {
      method: name,
      dataset,
      params: params.values(),
      each,
      ...rest,
    });
    location.hash = route("jobs", job.id);
  }

  return [
    h(
      "p.eyebrow",
      {},
      method.title,
      dataset && [", on ", h("a", { href: route("data", reference) }, data.name)],
    ),
    h("h1", {}, method.question),
    h("p.muted", {}, prose(method.description)),
    params.element("Run", run, { title: "Batches, seed and label", fields: more.fields }),
    h("h3", {}, "Sources"),
    h(
      "ul.notes",
      {},
      method.sources.map((source) => h("li", {}, h("small", {}, source))),
    ),
  ];
}

function withoutNulls(values = {}) {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value != null));
}
