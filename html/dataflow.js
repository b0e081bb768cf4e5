// The dataflow of one phase, folded by module.
import { lineage } from "./data.js";
import { card, choice, gapNotice, h, note, svg } from "./dom.js";
import { duration, figure, shortened } from "./format.js";
import { remember, stateOf } from "./state.js";

const BOX = { width: 196, height: 58 };
const COMFORTABLE_NODES = 18;
const MOST_NODES = 160;

/** @typedef {{ name: string, path: number, folded: boolean, count: number, times: number[] }} FlowNode */

/**
 * A step shows as its outermost span that is not open or, with all open, together with its namesakes there.
 * @param {Data} data
 * @param {string} phase
 * @param {Set<number>} open
 */
function fold({ dataflow, paths }, phase, open) {
  /** @type {Map<string, FlowNode>} */
  const nodes = new Map();
  /** @type {Map<string, [string, string]>} */
  const edges = new Map();
  /** @type {string[]} */
  const keys = [];
  for (const [i, step] of dataflow.steps.entries()) {
    if (step.phase !== phase) continue;
    const own = paths.name[step.path] === step.name ? paths.parent[step.path] : step.path;
    const closed = (own > 0 ? lineage(paths, own) : [0]).find((path) => !open.has(path));
    const key = closed === undefined ? `${own} ${step.name}` : `${closed}`;
    const node = nodes.get(key) ?? {
      name: closed === undefined ? step.name : paths.name[closed] || "outside any span",
      path: closed ?? own,
      folded: closed !== undefined,
      count: 0,
      times: [],
    };
    node.count++;
    if (step.ns !== null) node.times.push(step.ns);
    nodes.set(key, node);
    keys[i] = key;
    for (const from of step.inputs.map((input) => keys[input]))
      if (from && from !== key) edges.set(`${from}\n${key}`, [from, key]);
  }
  return { nodes, edges };
}

/**
 * Opens the largest modules for as long as the picture stays small.
 * @param {Data} data
 * @param {string} phase
 */
function openAtFirst(data, phase) {
  /** @type {Set<number>} */
  const open = new Set();
  for (let round = 0; round < 12; round++) {
    const { nodes } = fold(data, phase, open);
    const largest = [...nodes.values()]
      .filter((node) => node.folded && (node.path > 0 || nodes.size === 1))
      .sort((a, b) => b.count - a.count)[0];
    if (
      !largest ||
      (nodes.size > 2 && fold(data, phase, new Set([...open, largest.path])).nodes.size > COMFORTABLE_NODES)
    )
      break;
    open.add(largest.path);
  }
  return open;
}

/**
 * @param {FlowNode} node
 * @param {{ x: number, y: number }} centre
 * @param {string} owner
 * @param {() => void} turn
 */
function flowBox({ name, folded, count, times }, centre, owner, turn) {
  const sum = times.reduce((a, b) => a + b, 0);
  const range = `${duration(times.reduce((a, b) => Math.min(a, b), Infinity))} – ${duration(times.reduce((a, b) => Math.max(a, b), 0))}`;
  const lines = [
    shortened(`${folded ? "▸ " : ""}${name}`, 24),
    `${figure("", count)} × ${times.length > 0 ? `${duration(sum / times.length)} mean` : "untimed"}`,
    times.length > 1 ? range : "",
  ];
  const keydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && turn();
  const transform = `translate(${centre.x - BOX.width / 2} ${centre.y - BOX.height / 2})`;
  return svg(
    "g",
    { class: folded ? "node folded" : "node", transform, tabindex: 0, role: "button", click: turn, keydown },
    svg("title", {}, folded ? `Open ${name}` : `${name} in ${owner}`),
    svg("rect", { ...BOX, rx: 6 }),
    lines.map((line, i) => svg("text", { class: i === 0 ? "strong" : null, x: 10, y: 18 + 16 * i }, line)),
  );
}

/**
 * @param {Data} data
 * @param {string} phase
 * @param {Set<number>} open
 * @param {HTMLElement} into
 * @param {number} turned The path that was just opened or folded, which stays in sight.
 */
function drawFlow(data, phase, open, into, turned = -1) {
  const { nodes, edges } = fold(data, phase, open);
  const shown = new Map([...nodes].slice(0, MOST_NODES));
  const ids = new Map([...shown.keys()].map((key, i) => [key, `n${i}`]));
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 16, ranksep: 22, edgesep: 8, marginx: 8, marginy: 8 });
  for (const id of ids.values()) graph.setNode(id, { ...BOX });
  for (const [from, to] of [...edges.values()].map((edge) => edge.map((key) => ids.get(key))))
    if (from && to) graph.setEdge(from, to, {});
  dagre.layout(graph);
  const lines = graph.edges().map((edge) =>
    svg("polyline", {
      class: "edge",
      "marker-end": "url(#tip)",
      points: graph
        .edge(edge)
        .points.map(({ x, y }) => `${x},${y}`)
        .join(" "),
    }),
  );
  const boxes = [...shown].map(([key, node]) =>
    flowBox(node, graph.node(ids.get(key) ?? ""), data.paths.name[node.path] || "no span", () => {
      if (!open.delete(node.path)) open.add(node.path);
      drawFlow(data, phase, open, into, node.path);
      into.focus({ preventScroll: true });
    }),
  );
  const tip = svg(
    "marker",
    { id: "tip", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" },
    svg("path", { d: "M0 0L6 3L0 6z" }),
  );
  const { width, height } = graph.graph();
  into.replaceChildren(svg("svg", { width, height }, tip, lines, boxes));
  const [key] = [...shown].find(([, node]) => node.path === turned) ?? [...shown][0];
  const { x, y } = graph.node(ids.get(key) ?? "");
  queueMicrotask(() => into.scrollTo(x - into.clientWidth / 2, turned < 0 ? 0 : y - into.clientHeight / 2));
  if (nodes.size > shown.size) into.prepend(note(`The first ${shown.size} of ${nodes.size} nodes.`));
}

/** @param {Data} data */
export function dataflowCard(data) {
  const { steps, total, advice } = data.dataflow;
  if (steps.length === 0)
    return card("Dataflow", gapNotice({ message: "the trace does not say which operation fed which", advice }));
  if (typeof dagre === "undefined")
    return card(
      "Dataflow",
      gapNotice({ message: "this tracegraph was built without dagre", advice: "use export --to dot" }),
    );
  const phases = [...new Set(steps.map((step) => step.phase))];
  const first =
    phases.find((phase) => phase === stateOf("phase")) ?? (phases.includes("forward") ? "forward" : phases[0]);
  const picture = h("div", { class: "flow", tabindex: 0 });
  /** @param {string} phase */
  const show = (phase) => {
    remember({ phase });
    drawFlow(data, phase, openAtFirst(data, phase), picture);
  };
  show(first);
  return card(
    "Dataflow",
    h("div", { class: "toolbar" }, choice("Phase", phases, first, show)),
    note(
      "Times are of single operations. Click a module to open it, and an operation to fold its module.",
      total > steps.length && ` Only the first ${figure("", steps.length)} operations are here.`,
    ),
    picture,
  );
}
