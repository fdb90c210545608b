// A job's request as code. Users' text is quoted for the language that it goes into.
import { address, apiKey } from "./api.js";
import { fill, h } from "./dom.js";

export function snippets(job) {
  if (!job.dataset) return null;
  return Object.entries({ curl: asCurl(job), Python: asPython(job) }).map(([language, code]) => {
    const text = h("pre.card", { tabindex: 0 }, code);
    async function copy({ target }) {
      getSelection().selectAllChildren(text);
      // The clipboard needs HTTPS or localhost; elsewhere the text is at least selected.
      await navigator.clipboard?.writeText(code);
      fill(target, navigator.clipboard ? "Copied" : "Selected");
    }
    return h(
      "details",
      {},
      h("summary", {}, `The request as ${language}`),
      text,
      h("button", { onclick: copy }, "Copy"),
    );
  });
}

const given = (values) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value != null));

const shell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function asCurl({ method, dataset, params, seed, each }) {
  const predicts = method === "predict";
  const request = predicts
    ? { dataset }
    : given({ method, dataset, params: given(params), seed, each: each && given(each) });
  return [
    `curl ${shell(address(predicts ? `/v1/jobs/${params.job}/predict` : "/v1/jobs"))} -H 'Prefer: wait=60'`,
    apiKey.get() && '-H "Authorization: Bearer $PARTITA_API_KEY"',
    `-d ${shell(JSON.stringify(request))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

function python(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, item]) => `${python(name)}: ${python(item)}`)
    .join(", ")}}`;
}

function asPython({ method, dataset, params, seed, each }) {
  const options = Object.entries(given({ seed, each: each && given(each) })).map(
    ([name, value]) => `${name}=${python(value)}`,
  );
  const call =
    method === "predict"
      ? `job(${python(params.job)}).predict(${python(dataset)})`
      : `run(${[...[method, dataset, given(params)].map(python), ...options].join(", ")})`;
  const key = apiKey.get() ? ', os.environ["PARTITA_API_KEY"]' : "";
  return `${key && "import os\n\n"}from service.client import Client

with Client(${python(address("/"))}${key}) as partita:
    job = partita.${call}
    print(job.result["headline"])`;
}
