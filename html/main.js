// The frame: the headline, the tabs and the theme.
import { compareView } from "./compare.js";
import { costsView } from "./costs.js";
import { loadData } from "./data.js";
import { gapNotice, h } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { gpuView } from "./gpu.js";
import { memoryView } from "./memory.js";
import { modelView } from "./model.js";
import { navigate, stateOf } from "./state.js";
import { traceView } from "./trace.js";

/** @type {[string, string, (data: Data) => HTMLElement][]} */
const VIEWS = [
  ["evidence", "Evidence", evidenceView],
  ["trace", "Trace", traceView],
  ["costs", "Span costs", costsView],
  ["memory", "Memory", memoryView],
  ["gpu", "GPU", gpuView],
  ["model", "Model", modelView],
  ["compare", "Compare", compareView],
];

/** @param {Data} data */
function startViewer(data) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (stateOf("theme") ? stateOf("theme") === "dark" : prefersDark.matches);
  const tabs = VIEWS.map(([view, title], i) =>
    h("button", { role: "tab", title: `Key ${i + 1}`, click: () => navigate({ view }) }, title),
  );
  const theme = h("button", { class: "theme", click: () => navigate({ theme: isDark() ? "light" : "dark" }) });
  const panel = h("main", { role: "tabpanel" });
  const { headline } = data;
  document.title = `${headline} · tracegraph`;
  document.body.append(
    h(
      "div",
      { class: "frame" },
      h(
        "header",
        {},
        h("h1", {}, headline),
        h("span", { class: "input", title: data.input }, data.input),
        h("nav", { role: "tablist" }, tabs),
        theme,
      ),
      data.stamp && h("p", { class: "banner stamp" }, data.stamp),
      panel,
    ),
  );

  function show() {
    const chosen = Math.max(
      0,
      VIEWS.findIndex(([view]) => view === stateOf("view")),
    );
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    theme.textContent = isDark() ? "Light" : "Dark";
    for (const [i, tab] of tabs.entries()) tab.ariaSelected = String(i === chosen);
    panel.replaceChildren(VIEWS[chosen][2](data));
    panel.dataset.view = VIEWS[chosen][0];
    panel.scrollTop = 0;
  }
  addEventListener("hashchange", show);
  prefersDark.addEventListener("change", show);
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof HTMLInputElement && event.target.type === "search";
    if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) tabs[Number(event.key) - 1]?.click();
  });
  show();
}

loadData().then(startViewer, (/** @type {unknown} */ error) =>
  document.body.append(
    gapNotice({
      message: `This file is cut off or damaged, or the browser is too old (${error})`,
      advice: "write it again",
    }),
  ),
);
