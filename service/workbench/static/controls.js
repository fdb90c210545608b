// The control for a parameter's JSON schema: {element, read}. `read` gives undefined for "the default".
import { h, select } from "./dom.js";

const MOST_BOXES = 300;

export function controlFor(schema, initial, { columns = [], datasets = [], required = false }) {
  const options = (schema.anyOf ?? [schema]).filter((option) => option.type !== "null");
  const kinds = new Set(options.map((option) => option.type));
  const picker = schema["x-column"];
  if (picker) {
    const suited = columns.filter((column) => picker.types.includes(column.type));
    const names = suited.map(({ name }) => [name, name]);
    if (picker.many && names.length <= MOST_BOXES)
      return boxes(names, initial, picker.automatic && "With none ticked, all that suit.");
    if (picker.many) return text(initial, "Names, separated by commas", (typed) => items(typed));
    const mustChoose =
      required ||
      (picker.automatic && suited.filter((column) => column.role === "data").length > 1);
    return menu(
      names,
      initial,
      mustChoose ? "Choose a column" : picker.automatic ? "automatic" : "none",
    );
  }
  if (schema["x-dataset"]) {
    // One that was given may be too old for the list, or a job's table.
    const given = [initial ?? []].flat().map((id) => [id, id]);
    const names = [...new Map([...given, ...datasets.map(({ id, name }) => [id, name ?? id])])];
    return kinds.has("array") ? boxes(names, initial) : menu(names, initial, "none");
  }
  if (options.every((option) => option.enum || "const" in option)) {
    const choices = options
      .flatMap((option) => option.enum ?? [option.const])
      .map((choice) => [choice, String(choice)]);
    return menu(
      choices,
      initial ?? schema.default,
      schema.default == null && (required ? "Choose" : "automatic"),
      schema.default,
    );
  }
  if (options.length === 1 && kinds.has("boolean")) {
    if (schema.default == null)
      return menu(
        [
          [true, "yes"],
          [false, "no"],
        ],
        initial,
        "automatic",
      );
    const element = h("input", { type: "checkbox", checked: initial ?? schema.default });
    return {
      element,
      read: () => (element.checked === schema.default ? undefined : element.checked),
    };
  }
  if (options.length === 1 && options[0].items?.enum) {
    return boxes(
      options[0].items.enum.map((choice) => [choice, String(choice)]),
      initial,
      "With none ticked, the default.",
    );
  }
  const shown =
    schema.default == null || schema.default.length === 0 ? "" : typedForm(schema.default);
  const hint = kinds.has("array") && "Separate values with commas.";
  return { ...text(initial, shown, (typed) => parse(typed, options)), hint };
}

function menu(choices, initial, emptyText, standard) {
  const all = emptyText ? [[undefined, emptyText], ...choices] : choices;
  const chosen = all.findIndex(([value]) => value === initial);
  const element = select(
    {},
    all.map(([, title], index) => [index, title]),
    chosen,
  );
  const value = () => all[element.selectedIndex][0];
  return { element, read: () => (value() === standard ? undefined : value()) };
}

function boxes(choices, initial, hint) {
  // In the order of ticking, which matters for some methods.
  const ticked = new Set(
    [initial ?? []].flat().filter((item) => choices.some(([value]) => value === item)),
  );
  const labels = choices.map(([value, title]) => {
    const onchange = ({ target }) => (target.checked ? ticked.add(value) : ticked.delete(value));
    return h(
      "label",
      {},
      h("input", { type: "checkbox", checked: ticked.has(value), onchange }),
      " ",
      title,
    );
  });
  const read = () => (ticked.size ? [...ticked] : undefined);
  return {
    element: h(
      "div.picker",
      { role: "group", tabindex: -1 },
      labels.length ? labels : "Nothing suits.",
    ),
    read,
    hint,
  };
}

function text(initial, placeholder, convert) {
  const element = h("input", {
    type: "text",
    placeholder,
    value: initial == null ? "" : typedForm(initial),
  });
  return {
    element,
    read: () => (element.value.trim() ? convert(element.value.trim()) : undefined),
  };
}

function typedForm(value) {
  if (Array.isArray(value) && value.length > 1 && !value.some((item) => item instanceof Object))
    return value.join(", ");
  return value instanceof Object ? JSON.stringify(value) : String(value);
}

const items = (typed) =>
  typed
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

/** JSON, or a list with commas. What is neither goes as text, for the service to name. */
function parse(typed, options) {
  const scalar = (item, choices) =>
    choices.every((choice) => choice?.type === "string") ? item : jsonOrText(item);
  if (jsonOrText(typed) instanceof Object) return jsonOrText(typed);
  const list = options.find((option) => option.type === "array");
  if (list && (options.length === 1 || typed.includes(",")))
    return items(typed).map((item) => scalar(item, [list.items]));
  return scalar(typed, options);
}

function jsonOrText(typed) {
  try {
    return JSON.parse(typed);
  } catch {
    return typed;
  }
}
