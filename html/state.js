// The view and the selection live in the URL's fragment, so that a link shows the same. A page inside a notebook has no
// address of its own, and keeps them in a variable.
const HAS_ADDRESS = location.protocol !== "about:";
let ownFragment = "#";

function currentState() {
  return new URLSearchParams((HAS_ADDRESS ? location.hash : ownFragment).slice(1));
}

/** @param {string} name */
export function stateOf(name) {
  return currentState().get(name) ?? "";
}

/** @param {Record<string, string | number>} changes An empty value removes the name. */
function fragmentWith(changes) {
  const all = currentState();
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
  if (HAS_ADDRESS) history.replaceState(null, "", fragmentWith(changes));
  else ownFragment = fragmentWith(changes);
}

/**
 * Shows the page anew, as a step in the browser's history.
 * @param {Record<string, string | number>} changes
 */
export function navigate(changes) {
  if (HAS_ADDRESS) {
    location.hash = fragmentWith(changes);
    return;
  }
  remember(changes);
  dispatchEvent(new Event("hashchange"));
}

const NO_PLACE = { path: "", selected: "", from: "", to: "", search: "" };

/** @param {number} path Negative for the whole step. */
export function showInTrace(path) {
  navigate({ ...NO_PLACE, view: "trace", path });
}

/**
 * @param {number} step One that is embedded.
 * @param {Record<string, string | number>} more
 */
export function showStep(step, more = {}) {
  navigate({ ...NO_PLACE, root: "", frame: "", step, picked: step, ...more });
}
