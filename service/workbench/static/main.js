import { apiKey } from "./api.js";
import { dataPage } from "./data-page.js";
import { fill, h } from "./dom.js";
import { formPage } from "./form-page.js";
import { historyPage } from "./history-page.js";
import { jobPage } from "./job-page.js";
import { startPage } from "./start-page.js";

const main = document.querySelector("main");
const forgetKey = document.querySelector("#forget-key");
let visit = new AbortController();

/** A page is an async function that returns its content. `signal` says when it has been left. */
function pageAt([section, id, method, copiedJob], signal) {
  if (section === "jobs") return id ? jobPage(id, signal, show) : historyPage();
  if (section === "data") return method ? formPage(id, method, copiedJob) : dataPage(id);
  return startPage();
}

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  let content;
  main.setAttribute("aria-busy", "true");
  try {
    content = await pageAt(location.hash.split("/").slice(1).map(decodeURIComponent), signal);
  } catch (error) {
    content =
      error.problem?.status === 401
        ? keyPage()
        : [
            h("h1", {}, "This page cannot be shown"),
            h("p.error", { role: "alert" }, error.message),
          ];
  }
  if (signal.aborted) return;
  fill(main, content).removeAttribute("aria-busy");
  forgetKey.hidden = !apiKey.get();
  document.title = `${main.querySelector("h1").textContent} · Partita`;
  (main.querySelector("[autofocus]") ?? main).focus();
  scrollTo(0, 0);
}

function keyPage() {
  const input = h("input", {
    id: "key",
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autofocus: true,
  });
  const refusal = apiKey.get() && h("p.error", { role: "alert" }, "That key was not accepted.");
  apiKey.forget();
  function submit(event) {
    event.preventDefault();
    apiKey.set(input.value.trim());
    show();
  }
  return [
    h("h1", {}, "This service needs an API key"),
    h(
      "form.card.narrow",
      { onsubmit: submit },
      h(
        "div.field",
        {},
        h("label", { for: "key" }, "API key"),
        input,
        h("small", {}, "It is kept in this tab only."),
        refusal,
      ),
      h("button.primary", {}, "Continue"),
    ),
  ];
}

forgetKey.addEventListener("click", () => {
  apiKey.forget();
  show();
});
addEventListener("hashchange", show);
show();
