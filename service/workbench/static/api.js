const KEY = "partita-key";

export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

export class ApiError extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

// Relative, so that the service can sit under a proxy's prefix.
export const address = (path) => new URL(`.${path}`, location.href).href;

export async function request(verb, path, body) {
  const response = await fetch(address(path), {
    method: verb,
    headers: apiKey.get() ? { Authorization: `Bearer ${apiKey.get()}` } : {},
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The service does not answer. Check that it is running, then try again.");
  });
  if (response.status === 204) return null;
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new Error(`The service answered with status ${response.status}. Try again shortly.`);
  }
  const answer = await response.json();
  if (!response.ok) throw new ApiError(answer);
  return answer;
}

export const get = (path, query) =>
  request("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

export const post = (path, body) => request("POST", path, body);

/** An address that works without the key, as event streams and downloads need. */
export async function link(path) {
  return address(apiKey.get() ? (await post("/v1/links", { path, expires_in: 86400 })).url : path);
}

/** In an address, stands for the data of a method that needs none. */
export const NO_DATA = "none";

export const isJobTable = (reference) => reference.startsWith("job:");

/** A dataset, or a job's table described like one. */
export async function describeData(reference) {
  if (reference === NO_DATA) return { name: "no data", columns: [] };
  if (!isJobTable(reference)) {
    const path = `/v1/datasets/${encodeURIComponent(reference)}`;
    const dataset = await get(path);
    return { ...dataset, name: dataset.name ?? "Untitled data", rowsPath: `${path}/rows` };
  }
  const [job, table] = reference.slice("job:".length).split("/").map(encodeURIComponent);
  const rowsPath = `/v1/jobs/${job}/tables/${table}`;
  return {
    ...(await get(`${rowsPath}/profile`)),
    id: reference,
    name: `Table “${table}”`,
    notes: [],
    rowsPath,
    job,
  };
}

/** The newest of the user's own datasets, and all the bundled ones. */
export async function listDatasets() {
  const [newest, bundled] = await Promise.all([
    get("/v1/datasets"),
    get("/v1/datasets", { bundled: true }),
  ]);
  return {
    own: newest.items.filter((each) => each.created_at),
    bundled: bundled.items.toReversed(),
  };
}
