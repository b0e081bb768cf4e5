// A whole and its parts, as one bar.
import { h } from "./dom.js";
import { figure, percentage } from "./format.js";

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
