import { get, link, post, request } from "./api.js";
import { errorLine, fill, h, reporting, route, save } from "./dom.js";
import { moment, titled } from "./format.js";
import { resultView } from "./result-view.js";
import { snippets } from "./snippets.js";
import { dropZone } from "./start-page.js";

const PREDICTION = { title: "Prediction", tables: {}, charts: {} };
const isRunning = (job) => job.status === "queued" || job.status === "running";

export async function jobPage(id, signal, refresh) {
  const path = `/v1/jobs/${encodeURIComponent(id)}`;
  const job = await get(path);
  const method = job.method === "predict" ? PREDICTION : await get(`/v1/methods/${job.method}`);
  const error = errorLine();
  const button = (text, action) => h("button", { onclick: reporting(error, action) }, text);
  const eyebrow = h(
    "p.eyebrow",
    {},
    [job.label, method.title, moment(job.created_at)].filter(Boolean).join(" · "),
    job.dataset && [" · ", h("a", { href: route("data", job.dataset) }, "the data")],
  );
  if (isRunning(job)) {
    const cancel = button("Cancel", () => post(`${path}/cancel`).then(refresh));
    return [
      eyebrow,
      await progressView(job, path, signal, refresh),
      h("div.row", {}, cancel),
      error,
    ];
  }

  async function remove() {
    if (!confirm("Delete this job and its result?")) return;
    await request("DELETE", path);
    location.hash = route("jobs");
  }
  const actions = h(
    "div.row",
    {},
    job.dataset &&
      method !== PREDICTION &&
      h(
        "a.button",
        { href: route("data", job.dataset, job.method, job.id) },
        "Change and run again",
      ),
    job.result &&
      button("Download report", async () =>
        save(await link(`${path}/report`), `${job.method}.html`),
      ),
    button("Delete", remove),
  );
  if (!job.result) {
    const cause = job.error && h("p.error", { role: "alert" }, job.error.detail);
    return [
      eyebrow,
      h("h1", {}, job.error ? "The job failed" : "The job was cancelled"),
      cause,
      actions,
      error,
    ];
  }

  async function predict(dataset) {
    location.hash = route("jobs", (await post(`${path}/predict`, { dataset: dataset.id })).id);
  }
  return [
    eyebrow,
    await resultView(job, method),
    method.predicts && !job.each && [h("h2", {}, "Apply this fit to new rows"), dropZone(predict)],
    h("h2", {}, "Keep or repeat it"),
    actions,
    error,
    snippets(job),
  ];
}

async function progressView(job, path, signal, refresh) {
  const [title, bar, share] = [
    h("h1"),
    h("progress", { "aria-label": "Progress" }),
    h("span.muted"),
  ];
  function draw({ status, progress }) {
    fill(title, `${titled(status)}…`);
    fill(
      share,
      status === "queued" ? "Waiting for a worker" : `${Math.floor(100 * progress)}% done`,
    );
    if (progress > 0) bar.value = progress;
  }
  draw(job);
  const address = await link(`${path}/events`);
  if (signal.aborted) return null;
  const events = new EventSource(address);
  signal.addEventListener("abort", () => events.close());
  events.onmessage = ({ data }) => {
    const state = JSON.parse(data);
    if (isRunning(state)) draw(state);
    else refresh();
  };
  // The browser reconnects by itself unless it was refused, as when the job has been deleted.
  events.onerror = () => {
    if (events.readyState === EventSource.CLOSED)
      setTimeout(() => signal.aborted || refresh(), 2000);
  };
  return [title, h("div.card.narrow", {}, bar, share)];
}
