import { controlFor } from "./controls.js";
import { errorLine, fill, h, prose } from "./dom.js";
import { titled } from "./format.js";

let fieldCount = 0;

/** The fields of a JSON schema. `pointer` is where the service's errors will say that they are. */
export function schemaForm(schema, { pointer, initial = {}, ...data }) {
  const fields = Object.entries(schema.properties).map(([name, property]) => {
    const required = schema.required?.includes(name);
    const control = controlFor(property, initial[name], { ...data, required });
    const id = `field-${++fieldCount}`;
    const error = h("p.error", { id: `${id}-error`, role: "alert" });
    const help = h(
      "small",
      { id: `${id}-help` },
      prose(property.description),
      control.hint && ` ${control.hint}`,
    );
    const label = h("label", { id: `${id}-label`, for: id }, titled(name));
    const links = { id, "aria-labelledby": label.id, "aria-describedby": `${error.id} ${help.id}` };
    for (const [attribute, value] of Object.entries(links))
      control.element.setAttribute(attribute, value);
    const row = h("div.field", {}, label, control.element, error, help);
    return { name, pointer: property.pointer ?? `${pointer}/${name}`, control, error, row };
  });

  function values() {
    return Object.fromEntries(
      fields
        .map(({ name, control }) => [name, control.read()])
        .filter(([, value]) => value !== undefined),
    );
  }

  /** A form round these fields and those of `more`, which are folded away under its `title`. */
  function element(buttonText, action, more = null) {
    const all = [...fields, ...(more?.fields ?? [])];
    const general = errorLine();
    const button = h("button.primary", {}, buttonText);
    async function submit(event) {
      event.preventDefault();
      for (const field of all) mark(field, "");
      fill(general);
      button.disabled = true;
      try {
        await action();
      } catch (refusal) {
        showRefusal(refusal, all, general);
      }
      button.disabled = false;
    }
    return h(
      "form.card.narrow",
      { onsubmit: submit },
      fields.map((field) => field.row),
      more &&
        h(
          "details",
          {},
          h("summary", {}, more.title),
          more.fields.map((field) => field.row),
        ),
      general,
      button,
    );
  }

  return { fields, values, element };
}

function mark(field, message) {
  fill(field.error, message);
  field.control.element.ariaInvalid = message ? "true" : null;
}

function showRefusal(refusal, fields, general) {
  const causes = refusal.problem?.errors.length
    ? refusal.problem.errors
    : [{ detail: refusal.message }];
  const unplaced = [];
  for (const cause of causes.toReversed()) {
    const field = fields.find(({ pointer }) => `${cause.pointer}/`.startsWith(`${pointer}/`));
    if (!field) {
      unplaced.unshift(cause.detail);
      continue;
    }
    mark(field, cause.detail);
    field.row.closest("details")?.setAttribute("open", "");
    field.control.element.focus();
  }
  fill(general, unplaced.join(" "));
}
