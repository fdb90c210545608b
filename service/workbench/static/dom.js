/** An element. Children that are strings become text, so nothing here is ever parsed as markup. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function select(attributes, options, chosen) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, items);
}

/** A description from the API, with `this` set as code. */
export function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

export function tile(href, title, ...lines) {
  return h(
    "a.card.tile",
    { href },
    h("strong", {}, title),
    lines.map((line) => line && h("small", {}, line)),
  );
}

/** Runs an action, showing in `place` why it failed. */
export function reporting(place, action) {
  return async (event) => {
    fill(place);
    try {
      await action(event);
    } catch (error) {
      fill(place, error.message);
    }
  };
}

export const errorLine = () => h("p.error", { role: "alert" });

export const route = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");

export function save(href, name) {
  h("a", { href, download: name }).click();
}
