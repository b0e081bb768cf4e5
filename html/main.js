// The frame: the headline, the choice of step, the tabs and the theme.
import { compareView } from "./compare.js";
import { costsView } from "./costs.js";
import { loadPage, loadRun } from "./data.js";
import { gapNotice, h } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { shortened } from "./format.js";
import { gpuView } from "./gpu.js";
import { memoryView } from "./memory.js";
import { modelView } from "./model.js";
import { navigate, showStep, stateOf } from "./state.js";
import { pageTitle } from "./steps.js";
import { traceView } from "./trace.js";

/** @type {[string, string, (data: Data) => HTMLElement][]} */
const VIEWS = [
  ["evidence", "Run", evidenceView],
  ["trace", "Timeline", traceView],
  ["costs", "Flame graph", costsView],
  ["memory", "Memory", memoryView],
  ["gpu", "GPU", gpuView],
  ["model", "Model", modelView],
  ["compare", "Compare", compareView],
];

/** @param {unknown} error */
function showDamage(error) {
  const message = `This file is cut off or damaged, or the browser is too old (${error})`;
  document.body.append(gapNotice({ message, advice: "write it again" }));
}

/** @param {RunData} run */
function startViewer(run) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (stateOf("theme") ? stateOf("theme") === "dark" : prefersDark.matches);
  const tabs = VIEWS.map(([view, title], i) =>
    h("button", { role: "tab", title: `Key ${i + 1}`, click: () => navigate({ view }) }, title),
  );
  const theme = h("button", { class: "theme", click: () => navigate({ theme: isDark() ? "light" : "dark" }) });
  /** @type {HTMLSelectElement} */
  const steps = h(
    "select",
    { "aria-label": "Step", change: () => showStep(Number(steps.value)) },
    run.pages.map((page) => h("option", { value: page.number }, pageTitle(run, page))),
  );
  const panel = h("main", { role: "tabpanel" });
  document.title = `${run.job} · tracegraph`;
  document.body.append(
    h(
      "div",
      { class: "frame" },
      h(
        "header",
        {},
        h("h1", { title: run.input }, shortened(run.job, 32)),
        h("span", { class: "headline", title: run.headline }, run.headline),
        run.pages.length > 1 && steps,
        h("nav", { role: "tablist" }, tabs),
        theme,
      ),
      run.stamp && h("p", { class: "banner stamp" }, run.stamp),
      panel,
    ),
  );

  let latest = 0;
  async function show() {
    const turn = ++latest;
    const page = Math.max(
      0,
      run.pages.findIndex(({ number }) => String(number) === stateOf("step")),
    );
    const data = await loadPage(run, page);
    if (turn !== latest) return;
    const chosen = Math.max(
      0,
      VIEWS.findIndex(([view]) => view === stateOf("view")),
    );
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    theme.textContent = isDark() ? "Light" : "Dark";
    steps.selectedIndex = page;
    for (const [i, tab] of tabs.entries()) tab.ariaSelected = String(i === chosen);
    panel.replaceChildren(VIEWS[chosen][2](data));
    panel.dataset.view = VIEWS[chosen][0];
    panel.dataset.step = String(run.pages[page].number);
    panel.scrollTop = 0;
  }
  addEventListener("hashchange", show);
  prefersDark.addEventListener("change", show);
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof HTMLInputElement && event.target.type === "search";
    if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) tabs[Number(event.key) - 1]?.click();
  });
  return show();
}

loadRun().then(startViewer).catch(showDamage);
