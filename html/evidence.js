// The opening view: where the time went, what to fix, and how far the evidence goes.
import { barWithLegend, waterfallOf } from "./bars.js";
import { cutFrom } from "./data.js";
import { card, gapNotice, h, note, whyMissing } from "./dom.js";
import { duration, figure, heading } from "./format.js";
import { showInTrace } from "./state.js";
import { stepsCard } from "./steps.js";

/** @type {Partial<Record<Cause, [string, string]>>} */
const CAUSES = {
  host: ["CPU code", "span"],
  call: ["API calls", "call"],
  device: ["GPU work", "kernel"],
  launch_latency: ["launch latency", "copy"],
  stream_gap: ["stream gaps", "latency"],
  sync_latency: ["wake-ups", "communication"],
  queue_full: ["full queue", "merged"],
  other_rank: ["another rank", "wait"],
};

/** @param {Cause} cause */
export function causeName(cause) {
  return CAUSES[cause]?.[0] ?? heading(cause);
}

/**
 * A step mark's pattern of counters is cut to its stem, and a number stays beside its unit.
 * @param {string} line
 */
function contextNote(line) {
  return note(
    line
      .replace(/^(each step starts at "[^"#]*)#[^"]*#[^"]*"/, '$1…"')
      .replace(/(\d) (?=([mun]?s|[KMG]iB)\b)/g, "$1\u00a0"),
  );
}

/** @param {Data} data */
function causesCard(data) {
  const parts = data.causes.map(({ cause, critical_ns }) => ({
    name: causeName(cause),
    value: critical_ns,
    colour: CAUSES[cause]?.[1] ?? "idle",
  }));
  const missing = whyMissing(data, ["cannot_replay", "no_timeline"], { message: "the step takes no time" });
  return card(
    `What step ${data.packet.updates.selected} waits for`,
    parts.length > 0
      ? barWithLegend(
          parts.sort((a, b) => b.value - a.value),
          "_ns",
        )
      : missing,
    h("div", {}, data.context.filter((line) => !line.startsWith("kernel time:")).map(contextNote)),
  );
}

/**
 * @param {number} low
 * @param {number} high
 */
function rangeText(low, high) {
  const [amount, unit] = duration(low).split(" ");
  return `${low === 0 || duration(high).endsWith(` ${unit}`) ? amount : duration(low)} to ${duration(high)}`;
}

/** @param {NonNullable<Finding["source"]>} source */
function sourceText({ file, line, function: name }) {
  return `${file.split("/").slice(-2).join("/")}${line === null ? "" : `:${line}`}${name && `, in ${name}`}`;
}

/**
 * @param {Data} data
 * @param {Finding} finding
 * @param {number} index
 * @param {Set<string>} said The sentences of earlier findings, which are not repeated.
 */
function findingItem(data, finding, index, said) {
  /** @param {string | false | null} sentence */
  const once = (sentence) => (sentence && !said.has(sentence) && said.add(sentence) ? sentence : "");
  const [low, high] = [finding.gain_low_ns, finding.gain_high_ns];
  const advice = once(finding.advice);
  const withoutGain = finding.category === "speed" ? "unknown" : finding.category;
  const gain = finding.gain_ns === null ? withoutGain : duration(finding.gain_ns);
  const basis = [
    finding.assumes && `The gain assumes that ${finding.assumes}.`,
    finding.limited_by.length > 0 && `Evidence is partial for ${finding.limited_by.map(heading).join(", ")}.`,
  ].map(once);
  const placed = data.timeline.rows.length > 0;
  return h(
    "li",
    { class: `finding ${finding.category}` },
    h(
      "div",
      { class: "amount" },
      h("span", { class: "gain" }, gain),
      low !== null && high !== null && low < high && h("small", {}, rangeText(low, high)),
    ),
    h(
      "div",
      {},
      placed
        ? h("button", { title: "Show it in the trace", click: () => showInTrace(data.places[index]) }, finding.message)
        : h("b", {}, finding.message),
      finding.source && h("p", {}, h("code", { title: finding.source.file }, sourceText(finding.source))),
      advice && h("p", {}, `${advice}.`),
      basis.some(Boolean) && note(basis.filter(Boolean).join(" ")),
    ),
  );
}

/** @param {Data} data */
function findingsCard(data) {
  const { findings } = data.packet;
  const cut = cutFrom(data.packet, "findings");
  /** @type {Set<string>} */
  const said = new Set();
  return card(
    data.page > 0 ? `Findings of step ${data.packet.updates.selected}` : "Findings, by what each would gain alone",
    findings.length > 0
      ? h(
          "ol",
          {},
          findings.map((finding, i) => findingItem(data, finding, i, said)),
        )
      : note("None that would gain 1% of the step."),
    cut && note(`${cut.rows} more: `, h("code", {}, cut.more)),
  );
}

/** @param {ReportData} packet */
function planCard({ plan, run, totals }) {
  const now = (run.analysed_steps > 1 ? run.mean_ns : null) ?? totals.wall_ns;
  const last = plan.at(-1);
  if (!last || now === null) return null;
  const bars = plan.map((row, i) => {
    const [from, to] = [i > 0 ? plan[i - 1].predicted_ns : now, row.predicted_ns];
    return { name: row.try, from, to, colour: "kernel", text: figure("delta_ns", to - from) };
  });
  const range = [last.predicted_low_ns ?? last.predicted_ns, last.predicted_high_ns ?? last.predicted_ns];
  return card(
    "The plan",
    waterfallOf([
      { name: "now", from: 0, to: now, colour: "latency", text: duration(now) },
      ...bars,
      { name: "expected", from: 0, to: last.predicted_ns, colour: "span", text: duration(last.predicted_ns), range },
    ]),
    note(
      `Each fix comes after those above it. The result is between ${range.map(duration).join(" and ")}, and the limit is then ${last.limit}.`,
    ),
  );
}

/** @param {ReportData} packet */
function coverageCard(packet) {
  const marks = { complete: "●", partial: "◐", unavailable: "○" };
  const health = packet.health.valid ? "The input is sound." : "Salvaged from an unsound input; see the gaps.";
  return card(
    "Health and coverage",
    h("p", { class: packet.health.valid ? null : "gap" }, health),
    h(
      "dl",
      {},
      packet.coverage.map((row) => [
        h("dt", { class: row.state, title: row.state }, `${marks[row.state]} ${heading(row.evidence)}`),
        h("dd", {}, row.state === "partial" ? `partial: ${row.reason}` : row.reason),
      ]),
    ),
  );
}

/** @param {ReportData["provenance"]} provenance */
function provenanceCard({ base_ns: _, ...shown }) {
  const known = Object.entries(shown).filter(
    ([, value]) => value && (typeof value !== "object" || Object.keys(value).length > 0),
  );
  /** @param {unknown} value */
  const text = (value) => {
    if (Array.isArray(value)) return value.join(", ");
    return value instanceof Object
      ? Object.entries(value)
          .map((pair) => pair.join("="))
          .join(", ")
      : String(value);
  };
  return card(
    "Provenance",
    h(
      "dl",
      {},
      known.map(([field, value]) => [
        h("dt", {}, heading(field)),
        h("dd", {}, field === "format" ? heading(text(value)) : text(value)),
      ]),
    ),
  );
}

/** @param {Data} data */
export function evidenceView(data) {
  const { packet } = data;
  const cut = cutFrom(packet, "gaps");
  const gaps =
    packet.gaps.length > 0 && card("Gaps", packet.gaps.map(gapNotice), cut && note(`${figure("", cut.rows)} more`));
  return h(
    "div",
    { class: "page" },
    stepsCard(data),
    h(
      "div",
      { class: "split" },
      h("div", {}, findingsCard(data), gaps),
      h("div", {}, planCard(packet), causesCard(data), coverageCard(packet), provenanceCard(packet.provenance)),
    ),
  );
}
