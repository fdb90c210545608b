const MOST_ITEMS = 30;

const SPELLINGS = { "p value": "p-value", "monte carlo": "Monte Carlo" };
const ACRONYMS = /\b(aic|bic|rss|ss|rv)\b/g;

export function titled(name) {
  let text = name.replaceAll("_", " ").replace(ACRONYMS, (word) => word.toUpperCase());
  for (const [plain, proper] of Object.entries(SPELLINGS)) text = text.replace(plain, proper);
  return text[0].toUpperCase() + text.slice(1);
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function cellText(value, digits = 5) {
  if (value == null) return "";
  if (typeof value === "number") return numberText(value, digits);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  if (!Array.isArray(value)) {
    return Object.entries(value)
      .map(([name, item]) => `${name}: ${cellText(item)}`)
      .join("; ");
  }
  const texts = value
    .slice(0, MOST_ITEMS)
    .map((item) => (item instanceof Object ? `(${cellText(item)})` : cellText(item)));
  if (value.length > MOST_ITEMS) texts.push(`and ${value.length - MOST_ITEMS} more`);
  return texts.join(", ") || "none";
}

function numberText(value, digits) {
  if (Number.isSafeInteger(value)) return String(value);
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e15) return Number(value.toPrecision(digits)).toExponential();
  return size >= 10 ** digits ? value.toFixed(0) : String(Number(value.toPrecision(digits)));
}
