// Bars: a whole and its parts, and a waterfall.
import { h } from "./dom.js";
import { figure, percentage, shortened } from "./format.js";

/** @typedef {{ name: string, value: number, colour: string }} Part */

/**
 * @param {string} colour
 * @param {Child[]} text
 */
export function legendItem(colour, ...text) {
  return h("span", { class: "key" }, h("i", { style: `background:var(--${colour})` }), text);
}

/**
 * @param {Part[]} parts
 * @param {string} field Gives the unit.
 */
export function stackedBar(parts, field) {
  const total = parts.reduce((sum, part) => sum + part.value, 0);
  const pieces = parts
    .filter((part) => part.value > 0)
    .map((part) =>
      h(
        "span",
        {
          style: `flex:${part.value / total};background:var(--${part.colour})`,
          title: `${part.name}: ${figure(field, part.value)}`,
        },
        part.value / total > 0.14 && `${part.name} ${percentage(part.value / total)}`,
      ),
    );
  return h("div", { class: "stack" }, pieces);
}

/**
 * @param {Part[]} parts
 * @param {string} field
 */
export function barWithLegend(parts, field) {
  const keys = parts.map((part) => legendItem(part.colour, `${part.name} `, h("b", {}, figure(field, part.value))));
  return [stackedBar(parts, field), h("div", { class: "legend" }, keys)];
}

/** @param {[string, string][]} pairs Names and their figures. */
export function tiles(pairs) {
  return h(
    "div",
    { class: "tiles" },
    pairs.map(([name, value]) => h("div", {}, h("b", {}, value), name)),
  );
}

/** @param {{ name: string, from: number, to: number, colour: string, text: string, range?: number[] }[]} bars */
export function waterfallOf(bars) {
  const ends = bars.flatMap((bar) => [bar.from, bar.to, ...(bar.range ?? [])]);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  /** @param {number[]} pair */
  const place = (pair) =>
    `left:${(100 * (Math.min(...pair) - low)) / (high - low || 1)}%;width:${(100 * Math.abs(pair[1] - pair[0])) / (high - low || 1)}%`;
  return h(
    "div",
    { class: "waterfall" },
    bars.map(({ name, from, to, colour, text, range }) => [
      h("span", { title: name }, shortened(name, 56)),
      h(
        "div",
        {},
        h("i", { style: `${place([from, to])};background:var(--${colour})` }),
        range && h("u", { style: place(range) }),
      ),
      h("b", { class: "number" }, text),
    ]),
  );
}

/** @param {string} name A class of kernels. */
export function classColour(name) {
  return name === "other" ? "kernel" : name;
}

/** @param {string} name */
export function className(name) {
  return { gemm: "GEMM", moe: "MoE", kv_cache: "KV cache", other: "other kernels" }[name] ?? name;
}
