// Builds elements. Text only ever becomes a text node or an attribute's value, so a name cannot become markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens to the event of that name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, /** @type {EventListener} */ (value));
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (Array.isArray(child)) fill(element, {}, child);
    else if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", {}, title), children);
}

/** @param {Child[]} children */
export function note(...children) {
  return h("p", { class: "note" }, children);
}

/**
 * What is missing, and how to get it.
 * @param {Notice} gap
 */
export function gapNotice(gap) {
  return h("p", { class: "gap" }, h("b", {}, gap.message), gap.advice && h("span", {}, `To fill it: ${gap.advice}.`));
}

/**
 * The first of these gaps that the packet has, or else the last argument.
 * @param {Data} data
 * @param {string[]} codes
 * @param {Notice} otherwise
 */
export function whyMissing(data, codes, otherwise) {
  return gapNotice(data.packet.gaps.find((gap) => ["digest", ...codes].includes(gap.code)) ?? otherwise);
}

/**
 * Buttons of which one is pressed.
 * @template {string} Option
 * @param {string} label
 * @param {Option[]} options
 * @param {Option} chosen
 * @param {(option: Option) => void} choose
 * @param {Partial<Record<Option, string>>} words For options whose names will not do.
 */
export function choice(label, options, chosen, choose, words = {}) {
  const buttons = options.map((option) =>
    h(
      "button",
      { "aria-pressed": String(option === chosen), click: () => press(option) },
      words[option] ?? option.replace("_", " "),
    ),
  );
  /** @param {Option} option */
  function press(option) {
    for (const [i, button] of buttons.entries()) button.ariaPressed = String(options[i] === option);
    choose(option);
  }
  return h("div", { class: "choice", role: "group", "aria-label": label }, buttons);
}
