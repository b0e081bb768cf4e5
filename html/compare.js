// The comparison with a baseline: whether it changed, and where.
import { waterfallOf } from "./bars.js";
import { childLists } from "./data.js";
import { card, gapNotice, h, note } from "./dom.js";
import { causeName } from "./evidence.js";
import { duration, figure, heading } from "./format.js";
import { kernelName } from "./gpu.js";
import { table, treeTable } from "./table.js";

const WATERFALL_STEPS = 8;
const SUMMED = /** @type {const} */ (["baseline_ns", "candidate_ns", "busy_delta_ns", "delta_ns"]);

/** @typedef {Pick<Contribution, (typeof SUMMED)[number]>} ChangeSums */
/** @typedef {ChangeSums & { name: string, parent: number, change: string }} ChangeNode */

/** @param {number} percent */
function signedPercent(percent) {
  return `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`;
}

/** @param {Comparison} comparison */
function intervalPlot({ interval, change_percent: change, tolerance_percent: tolerance, basis }) {
  if (!interval || change === null || interval.low_percent === null || interval.high_percent === null) return null;
  const low = Math.min(interval.low_percent, -tolerance);
  const high = Math.max(interval.high_percent, tolerance);
  /** @param {number} percent */
  const at = (percent) => 5 + (90 * (percent - low)) / (high - low || 1);
  /**
   * @param {string} kind
   * @param {number} from
   * @param {number} to
   */
  const mark = (kind, from, to) => h("i", { class: kind, style: `left:${at(from)}%;width:${at(to) - at(from)}%` });
  return [
    h(
      "div",
      { class: "interval" },
      mark("tolerance", -tolerance, tolerance),
      mark("zero", 0, 0),
      mark("range", interval.low_percent, interval.high_percent),
      mark("estimate", change, change),
      [0, change]
        .filter((percent, i) => i === 0 || Math.abs(at(percent) - at(0)) > 8)
        .map((percent, i) =>
          h("span", { style: `left:${at(percent)}%` }, i === 0 ? "no change" : signedPercent(percent)),
        ),
    ),
    note(
      `The ${interval.confidence_percent}% interval${basis ? `, over ${heading(basis)},` : ""} is ${signedPercent(interval.low_percent)} to ${signedPercent(interval.high_percent)}. The grey band is the tolerance: ${tolerance}% either side of no change.`,
    ),
  ];
}

/** @param {Comparison} comparison */
function verdictCard(comparison) {
  const { verdict, baseline, candidate, change_percent: change, differences, warnings } = comparison;
  return h(
    "section",
    { class: "card" },
    h(
      "p",
      { class: "verdict" },
      h("span", { class: `badge ${verdict}` }, verdict),
      change !== null &&
        ` ${signedPercent(change)} a step, from ${figure("_ns", baseline.mean_ns)} to ${figure("_ns", candidate.mean_ns)}`,
    ),
    comparison.simulated && note("A side is simulated."),
    intervalPlot(comparison),
    (verdict === "inconclusive" || verdict === "incomparable") &&
      gapNotice({ message: comparison.reason, advice: comparison.advice }),
    warnings.map(gapNotice),
    note(
      `Against ${baseline.input}. `,
      differences.map(
        (row) => `The ${row.field} differs: ${figure("", row.baseline)} against ${figure("", row.candidate)}. `,
      ),
    ),
  );
}

/** @param {Comparison} comparison */
function waterfall({ baseline, candidate, contributions, unexplained_ns: unexplained }) {
  const [before, after] = [baseline.mean_ns, candidate.mean_ns];
  if (before === null || after === null) return gapNotice({ message: "the time of a side's step is unknown" });
  const steps = contributions.slice(0, WATERFALL_STEPS).map((row) => ({ name: row.path, delta: row.delta_ns }));
  const others = contributions.slice(WATERFALL_STEPS).reduce((sum, row) => sum + row.delta_ns, 0);
  steps.push({ name: "all other paths", delta: others });
  if (unexplained !== null) steps.push({ name: "unexplained", delta: unexplained });
  let level = before;
  const bars = [{ name: "baseline", from: 0, to: level, colour: "latency", text: duration(level) }];
  for (const { name, delta } of steps.filter((step) => Math.abs(step.delta) > before / 10_000)) {
    bars.push({
      name,
      from: level,
      to: level + delta,
      colour: delta > 0 ? "wait" : "span",
      text: figure("delta_ns", delta),
    });
    level += delta;
  }
  bars.push({ name: "candidate", from: 0, to: after, colour: "latency", text: duration(after) });
  return waterfallOf(bars);
}

/**
 * A parent's figures include those of the paths below it.
 * @param {Contribution[]} contributions
 */
function changeTree(contributions) {
  /** @type {Map<string, number>} */
  const byPath = new Map();
  /** @type {ChangeNode[]} */
  const nodes = [];
  const blank = { change: "", baseline_ns: 0, candidate_ns: 0, busy_delta_ns: 0, delta_ns: 0 };
  for (const row of contributions) {
    let [parent, path] = [-1, ""];
    for (const name of row.path.match(/(?:\\.|[^/\\])+/gs) ?? [""]) {
      path += `/${name}`;
      if (!byPath.has(path))
        byPath.set(path, nodes.push({ ...blank, name: name.replace(/\\(.)/gs, "$1"), parent }) - 1);
      parent = byPath.get(path) ?? -1;
      for (const field of SUMMED) nodes[parent][field] += row[field];
    }
    nodes[parent].change = heading(row.change);
  }
  const children = childLists(nodes.map((node) => node.parent));
  const largest = Math.abs(contributions[0].delta_ns);
  /** @type {TreeSource<ChangeNode>} */
  const source = {
    roots: [...nodes.keys()].filter((i) => nodes[i].parent < 0),
    children: (node) => children[node],
    fields: (node) => nodes[node],
    isOpen: (node, depth) => depth === 0 || Math.abs(nodes[node].delta_ns) > largest / 10,
  };
  return treeTable(source, "span", [
    "change",
    "baseline_ns",
    "candidate_ns",
    { field: "busy_delta_ns", title: "GPU busy" },
    { field: "delta_ns", bar: true },
  ]);
}

/** @param {Data} data */
export function compareView({ comparison, input }) {
  if (!comparison)
    return h(
      "div",
      { class: "page" },
      gapNotice({
        message: "there is no baseline to compare with",
        advice: `tracegraph view ${input} --baseline BEFORE --output FILE`,
      }),
    );
  const { contributions, kernels, findings, gradients, causes, gaps } = comparison;
  const why = gaps.find((gap) => ["no_timeline", "cannot_replay", "digest"].includes(gap.code)) ?? {
    message: "a side has no critical path",
  };
  const totals = Object.entries(comparison.totals)
    .filter(([, sides]) => sides.baseline !== null || sides.candidate !== null)
    .map(([name, sides]) => ({
      name: sides === comparison.totals.kernel_ns ? "kernel time" : heading(name),
      baseline: figure(name, sides.baseline),
      candidate: figure(name, sides.candidate),
    }));
  /** @type {Column<Comparison["findings" | "kernels"][number]>} */
  const change = { field: "change", cell: (row) => heading(row.change) };
  return h(
    "div",
    { class: "page" },
    verdictCard(comparison),
    card(
      "From baseline to candidate",
      contributions.length === 0
        ? gapNotice(why)
        : [
            waterfall(comparison),
            note(
              "By cause: ",
              causes.map((row) => `${causeName(row.cause)} ${figure("delta_ns", row.delta_ns)}`).join(" · "),
            ),
          ],
    ),
    contributions.length > 0 && card("Changes on the critical path", changeTree(contributions)),
    findings.length > 0 &&
      card(
        "Findings",
        table(findings, [
          { field: "message", title: "finding", wide: true },
          change,
          "predicted_gain_ns",
          "seen_gain_ns",
        ]),
      ),
    gradients.length > 0 &&
      card("Gradients", table(gradients, [{ field: "key", wide: true }, "baseline", "candidate"])),
    kernels.length > 0 &&
      card(
        "Kernels",
        table(kernels, [
          { field: "short_name", title: "kernel", wide: true, cell: kernelName },
          change,
          "baseline_ns",
          "candidate_ns",
          { field: "delta_ns", bar: true },
        ]),
      ),
    totals.length > 0 &&
      card("In one step", table(totals, [{ field: "name", title: "total", wide: true }, "baseline", "candidate"])),
  );
}
