// Figures as a person reads them, in the analyzer's own manner.

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let size = Math.abs(value);
  let unit = 0;
  for (; size >= 999.5 && unit + 1 < units.length; unit++) size /= step;
  const digits = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value < 0 ? "-" : ""}${size.toFixed(digits)} ${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
  return scaled(ns, 1000, ["ns", "us", "ms", "s"]);
}

/** @param {number} bytes */
export function byteSize(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {number} share */
export function percentage(share) {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/** @param {string} field */
export function heading(field) {
  const words = field.replace(/_(ns|bytes)$/, "").replaceAll("_", " ");
  return field.endsWith("per_second") ? "rate" : words.replace(/\bupdate/, "step");
}

// Their values are the analyzer's own words, and not the program's names.
const WORD_FIELDS = ["category", "state", "kind", "class", "bound", "found_in", "memory", "measure", "cause"];

/**
 * The unit comes from the field's name.
 * @param {string} field
 * @param {unknown} value
 */
export function figure(field, value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "";
  if (typeof value === "string" && WORD_FIELDS.includes(field)) return value.replaceAll("_", " ");
  if (typeof value !== "number") return typeof value === "string" ? value : JSON.stringify(value);
  if (field.endsWith("_ns")) return (value > 0 && field.endsWith("delta_ns") ? "+" : "") + duration(value);
  if (field.endsWith("bytes")) return byteSize(value);
  if (field.endsWith("per_second")) return `${byteSize(value)}/s`;
  return Number.isInteger(value) ? value.toLocaleString("en-US") : value.toPrecision(3);
}

/**
 * Keeps both ends, where names differ most.
 * @param {string} text
 * @param {number} length
 */
export function shortened(text, length) {
  if (text.length <= length) return text;
  const head = Math.ceil((length - 1) * 0.55);
  return `${text.slice(0, head)}…${text.slice(text.length - (length - 1 - head))}`;
}

/**
 * A step of 1, 2 or 5 times a power of ten, no smaller than `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * A time on an axis, with the digits that tell it from the next.
 * @param {number} ns
 * @param {number} step
 * @param {number} largest
 */
export function tickText(ns, step, largest) {
  const power = Math.min(3, Math.max(0, Math.floor(Math.log10(Math.max(largest, 1)) / 3)));
  const digits = Math.max(0, 3 * power - Math.floor(Math.log10(step)));
  return `${(ns / 1000 ** power).toFixed(digits)} ${["ns", "us", "ms", "s"][power]}`;
}

export const NAME_COLOURS = 10;

/**
 * The same name has the same colour in every view and every step.
 * @param {string} name
 */
export function nameColour(name) {
  let hash = 2166136261;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return `name${(hash >>> 8) % NAME_COLOURS}`;
}
