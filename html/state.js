// The view and the selection live in the URL's fragment, so that a link shows the same.

/** @param {string} name */
export function stateOf(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
}

/** @param {Record<string, string | number>} changes An empty value removes the name. */
function fragmentWith(changes) {
  const all = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") all.delete(name);
    else all.set(name, String(value));
  }
  return `#${all}`;
}

/**
 * Notes what the view has already shown.
 * @param {Record<string, string | number>} changes
 */
export function remember(changes) {
  history.replaceState(null, "", fragmentWith(changes));
}

/**
 * Shows the page anew, as a step in the browser's history.
 * @param {Record<string, string | number>} changes
 */
export function navigate(changes) {
  location.hash = fragmentWith(changes);
}

/** @param {number} path Negative for the whole update. */
export function showInTrace(path) {
  navigate({ view: "trace", path, selected: "", from: "", to: "", search: "" });
}
