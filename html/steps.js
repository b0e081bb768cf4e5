// The run: every step as a bar, and what sets the picked one apart from a typical one.
import { legendItem, waterfallOf } from "./bars.js";
import { loadPage } from "./data.js";
import { card, h, note, svg } from "./dom.js";
import { duration, figure, roundStep, tickText } from "./format.js";
import { remember, showStep, stateOf } from "./state.js";

const KIND_COLOURS = { train: "span", eval: "merged", prefill: "copy", decode: "span", mixed: "kernel" };
const STATE_WORDS = {
  warmup: "warm-up",
  clean: "warm-up",
  armed: "tracing was starting",
  captured: "warm-up, or slowed by tracing",
  probed: "probed, which is slow",
  after: "the dump was being written",
  partial: "cut off",
};
const STEPS_HEIGHT = 132;

/**
 * @param {RunData} run
 * @param {RunData["pages"][number]} page
 */
export function pageTitle(run, page) {
  const step = run.steps.find(({ number }) => number === page.number);
  const words = [page.typical === page.number ? "typical" : page.typical !== null && "slowest", step?.kind];
  const role = words.filter(Boolean).join(" ");
  return `Step ${page.number}${role && `, ${role}`}${step ? `: ${duration(step.time_ns)}` : ""}`;
}

/** @param {RunStep} step */
function colourOfStep(step) {
  return step.typical_ns === null ? "idle" : step.kind ? KIND_COLOURS[step.kind] : "span";
}

/** @param {RunStep} step */
function factsOfStep({ kind, state, time_ns: time, typical_ns: typical, slow }) {
  if (typical === null) return `${duration(time)}. It is not in the run's figures: ${STATE_WORDS[state]}.`;
  if (time === typical) return `${duration(time)}, which is typical.`;
  const against = `${duration(Math.abs(time - typical))} ${time < typical ? "less" : "more"} than a typical ${kind ? `${kind} ` : ""}step of its size`;
  return `${duration(time)}, ${against}.${slow ? " It is one of the slow steps." : ""}`;
}

/**
 * @param {Data} data
 * @param {RunStep} step
 */
async function detailOfStep(data, step) {
  const page = data.pages.findIndex(({ number }) => number === step.number);
  const open = h(
    "button",
    { class: "more", click: () => showStep(step.number, { view: "trace" }) },
    "Open its timeline",
  );
  const title = h(
    "div",
    { class: "toolbar" },
    h("h3", {}, `Step ${step.number}`),
    h("span", {}, factsOfStep(step)),
    page >= 0 && open,
  );
  if (page < 0) {
    return [
      title,
      step.recorded
        ? note(
            "This file does not hold its events. To see them, add ",
            h("code", {}, `--step ${step.number}`),
            " to tracegraph view.",
          )
        : note("Only its time was recorded."),
    ];
  }
  const { differences } = await loadPage(data, page);
  const typical = data.pages[page].typical;
  if (differences.length === 0) return [title];
  let level = 0;
  const bars = differences.map(({ path, extra_ns: extra }) => {
    level += extra;
    const colour = extra > 0 ? "wait" : "span";
    return { name: path || "all other paths", from: level - extra, to: level, colour, text: figure("delta_ns", extra) };
  });
  return [
    title,
    note(`Where its critical path differs from that of step ${typical}, a typical one:`),
    waterfallOf(bars),
  ];
}

/** @param {Data} data */
export function stepsCard(data) {
  const { steps } = data;
  if (steps.length < 2) return null;
  // A warm-up may be a hundred times longer, and must not flatten the rest.
  const counted = steps.filter((step) => step.typical_ns !== null);
  const longest = Math.max(1, ...(counted.length > 0 ? counted : steps).map((step) => step.time_ns));
  const tick = roundStep(longest / 4);
  const top = tick * Math.ceil((1.04 * longest) / tick);
  const share = 100 / Math.max(steps.length, 24);
  const width = steps.length > 300 ? share : 0.84 * share;
  /** @param {number} time */
  const y = (time) => STEPS_HEIGHT * (1 - Math.min(time / top, 1));
  const ticks = Array.from({ length: Math.round(top / tick) + 1 }, (_, i) => i * tick);
  const marker = svg("rect", { class: "picked", width: `${Math.max(width, 0.2)}%` });
  const detail = h("div", { class: "detail", "aria-live": "polite" });
  let picked = 0;

  /** @param {number} index */
  async function pick(index) {
    const own = Math.max(0, Math.min(index, steps.length - 1));
    picked = own;
    marker.setAttribute("x", `${own * share}%`);
    marker.setAttribute("y", String(y(steps[own].time_ns)));
    marker.setAttribute("height", String(STEPS_HEIGHT - y(steps[own].time_ns)));
    const children = await detailOfStep(data, steps[own]);
    if (picked === own) detail.replaceChildren(...children);
  }
  /** @param {number} index */
  function choose(index) {
    pick(index);
    remember({ picked: steps[picked].number });
  }
  const embedded = new Set(data.pages.map((page) => page.number));
  const chart = svg(
    "svg",
    {
      class: "steps",
      height: STEPS_HEIGHT,
      tabindex: 0,
      role: "application",
      "aria-label": "The time of each step. A click or the arrow keys pick one",
      click: (/** @type {MouseEvent} */ event) => {
        const { left, width: all } = chart.getBoundingClientRect();
        // Among thin bars, the pointer means the longest one near it.
        const [at, reach] = [event.clientX - left, 2].map((pixels) => Math.floor((100 * pixels) / all / share));
        const near = [...steps.keys()].slice(Math.max(at - reach, 0), at + reach + 1);
        choose(near.reduce((a, b) => (steps[b].time_ns > steps[a].time_ns ? b : a), near[0] ?? at));
      },
      keydown: (/** @type {KeyboardEvent} */ event) => {
        if (event.key === "ArrowLeft" || event.key === "ArrowRight")
          choose(picked + (event.key === "ArrowLeft" ? -1 : 1));
      },
    },
    ticks.map((time) => svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(time), y2: y(time) })),
    steps.map((step, i) => {
      const [height, middle] = [Math.max(STEPS_HEIGHT - y(step.time_ns), 1), `${i * share + width / 2}%`];
      const box = {
        x: `${i * share}%`,
        width: `${step.slow ? Math.max(width, 0.15) : width}%`,
        y: STEPS_HEIGHT - height,
        height,
      };
      return [
        svg(
          "rect",
          { ...box, class: "bar", "data-step": step.number, fill: `var(--${colourOfStep(step)})` },
          svg("title", {}, `Step ${step.number}: ${duration(step.time_ns)}`),
        ),
        step.slow && svg("circle", { class: "dot", cx: middle, cy: box.y - 6, r: 3 }),
        embedded.has(step.number) && svg("circle", { class: "held", cx: middle, cy: STEPS_HEIGHT + 6, r: 2.5 }),
      ];
    }),
    marker,
  );
  const wanted = stateOf("picked") || String(data.pages[data.page].number);
  pick(steps.findIndex((step) => String(step.number) === wanted));
  const kinds = new Map(counted.map((step) => [step.kind ?? "step", colourOfStep(step)]));
  const hidden = data.packet.updates.count > steps.length;
  return card(
    data.packet.run.steps > 1 ? data.headline : "Steps",
    h(
      "div",
      { class: "chart" },
      h(
        "div",
        { class: "scale note" },
        [...ticks].reverse().map((time) => h("span", {}, tickText(time, tick, top))),
      ),
      chart,
      h("span"),
      h(
        "div",
        { class: "ends note", style: `width:${steps.length * share}%` },
        h("span", {}, steps[0].number),
        h("span", {}, steps.at(-1)?.number),
      ),
    ),
    h(
      "div",
      { class: "legend" },
      [...kinds].map(([kind, colour]) => legendItem(colour, kind)),
      counted.length < steps.length && legendItem("idle", "not in the run's figures"),
      steps.some((step) => step.slow) && h("span", {}, h("span", { class: "bad" }, "● "), "slow"),
      h("span", {}, "• in this file in full"),
      note(
        data.packet.run.measure === "host" && "By CPU time. ",
        hidden && "Each bar is the slowest of its neighbours.",
      ),
    ),
    detail,
  );
}
