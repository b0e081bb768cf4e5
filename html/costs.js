// Span costs, as a flame graph and as a tree.
import { childLists, lineage } from "./data.js";
import { card, choice, h, note, whyMissing } from "./dom.js";
import { duration, nameColour, percentage } from "./format.js";
import { remember, showInTrace, stateOf } from "./state.js";
import { treeTable } from "./table.js";

const FLAME_ROW = 22;
const DEEPEST_FLAME = 64;

/** @typedef {"host" | "device" | "critical"} Measure */
/** @typedef {{ name: string } & Record<"count" | `${Measure | "self"}_ns`, number>} CostRow */

/** @type {Measure[]} */
const MEASURES = ["host", "device", "critical"];
const MEASURE_WORDS = { host: "CPU", device: "GPU", critical: "critical path" };

/**
 * A helper thread's spans can add up to more than their parent, which is then drawn as wide as they are.
 * @param {FlameTree} paths
 * @param {number[]} times
 */
function flameWidths(paths, times) {
  const widths = times.map(() => 0);
  for (let node = times.length - 1; node >= 0; node--) {
    widths[node] = Math.max(widths[node], times[node]);
    if (node > 0) widths[paths.parent[node]] += widths[node];
  }
  return widths;
}

/**
 * @param {FlameTree} paths
 * @param {number[]} times
 * @param {string} key Names the frame that it is zoomed into, in the address.
 */
function flameGraph(paths, times, key) {
  const children = childLists(paths.parent);
  const widths = flameWidths(paths, times);
  const flame = h("div", { class: "flame" });
  /** @param {number} root */
  function draw(root) {
    remember({ [key]: root || "" });
    flame.replaceChildren();
    const chain = [0, ...lineage(paths, root).slice(-8)];
    const pending = chain.map((node, depth) => ({ node, depth, left: 0, share: 1, leads: node !== root }));
    let deepest = 0;
    for (const { node, depth, left, share, leads } of pending) {
      deepest = Math.max(deepest, depth);
      const text = `${node === 0 ? "all" : paths.name[node]} · ${duration(times[node] || widths[node])}`;
      const style = `left:${100 * left}%;width:${100 * share}%;top:${depth * FLAME_ROW}px;--fill:var(--${nameColour(paths.name[node])})`;
      const click = () => {
        draw(node);
        /** @type {HTMLElement} */ (flame.querySelector(".root")).focus();
      };
      const kind = leads ? "leads" : node === root ? "root" : null;
      flame.append(
        h(
          "button",
          {
            class: kind,
            style,
            title: `${text} (${percentage(widths[node] / widths[0])})`,
            tabindex: share > 0.03 ? 0 : -1,
            click,
          },
          share > 0.03 && text,
        ),
      );
      let at = left;
      for (const child of leads || depth >= DEEPEST_FLAME
        ? []
        : [...children[node]].sort((a, b) => widths[b] - widths[a])) {
        const own = widths[child] / widths[root];
        if (!(own >= 0.001)) break;
        pending.push({ node: child, depth: depth + 1, left: at, share: own, leads: false });
        at += own;
      }
    }
    flame.style.height = `${(deepest + 1) * FLAME_ROW}px`;
  }
  const wanted = Number(stateOf(key));
  draw(widths[wanted] > 0 ? wanted : 0);
  return flame;
}

/** @param {Data} data */
function stacksCard({ stacks, packet }) {
  const ranks = packet.provenance.processes;
  const known = /** @type {const} */ (["host", "device"]).filter((name) => stacks[name][0] > 0);
  const flame = h("div");
  /** @param {"host" | "device"} measure */
  const show = (measure) => flame.replaceChildren(flameGraph(stacks, stacks[measure], "frame"));
  show(known[0]);
  const toolbar = h("div", { class: "toolbar" }, choice("Time of stacks", known, known[0], show, MEASURE_WORDS));
  return card(ranks > 1 ? "Call stacks, of the first rank that has them" : "Call stacks", toolbar, flame);
}

/** @param {Data} data */
export function costsView(data) {
  const { paths } = data;
  const children = childLists(paths.parent);
  const known = MEASURES.filter((name) => paths[name].some((time, node) => node > 0 && time > 0));
  const hasStacks = data.stacks.parent.length > 1;
  if (known.length === 0 && hasStacks) return h("div", { class: "page" }, stacksCard(data));
  if (known.length === 0)
    return h(
      "div",
      { class: "page" },
      whyMissing(data, ["no_spans", "no_timeline"], { message: "the step has no spans" }),
    );
  const [flame, tree] = [h("div"), h("div")];
  /** @param {Measure} measure */
  function show(measure) {
    remember({ measure });
    const times = paths[measure];
    const widths = flameWidths(paths, times);
    /** @param {number} node */
    const sorted = (node) => [...children[node]].sort((a, b) => widths[b] - widths[a]);
    flame.replaceChildren(flameGraph(paths, times, "root"));
    /** @type {TreeSource<CostRow>} */
    const source = {
      roots: sorted(0),
      children: sorted,
      fields: (node) => ({
        name: paths.name[node],
        count: paths.count[node],
        host_ns: paths.host[node],
        self_ns: paths.self[node],
        device_ns: paths.device[node],
        critical_ns: paths.critical[node],
      }),
      isOpen: (node, depth) => depth < 8 && widths[node] > widths[0] / 5,
      activate: showInTrace,
    };
    /** @type {Column<CostRow>[]} */
    const columns = [];
    for (const name of known) {
      columns.push({ field: `${name}_ns`, title: MEASURE_WORDS[name], bar: name === measure });
      if (name === "host" && data.timeline.rows.length > 0) columns.push({ field: "self_ns" });
    }
    tree.replaceChildren(treeTable(source, "span", ["count", ...columns]));
  }
  const first = known.find((name) => name === stateOf("measure")) ?? known[0];
  show(first);
  return h(
    "div",
    { class: "page" },
    card(
      "Spans",
      h(
        "div",
        { class: "toolbar" },
        choice("Time", known, first, show, MEASURE_WORDS),
        note("Click a span to zoom into it."),
      ),
      flame,
    ),
    hasStacks && stacksCard(data),
    card("Tree", note("Enter or a double click shows a span in the timeline."), tree),
  );
}
