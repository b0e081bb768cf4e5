// The opening view: where the time went, what to fix, and how far the evidence goes.
import { barWithLegend, legendItem } from "./bars.js";
import { cutFrom } from "./data.js";
import { card, gapNotice, h, note, whyMissing } from "./dom.js";
import { duration, figure, heading } from "./format.js";
import { showInTrace } from "./state.js";

/** @type {Partial<Record<Cause, [string, string]>>} */
const CAUSES = {
  host: ["host code", "span"],
  call: ["API calls", "call"],
  device: ["GPU work", "kernel"],
  launch_latency: ["launch latency", "copy"],
  stream_gap: ["stream gaps", "latency"],
  sync_latency: ["wake-ups", "communication"],
  queue_full: ["full queue", "merged"],
  other_rank: ["another rank", "wait"],
};
const MOST_BARS = 150;

/** @param {Cause} cause */
export function causeName(cause) {
  return CAUSES[cause]?.[0] ?? heading(cause);
}

/** @param {Data} data */
function causesCard(data) {
  const parts = data.causes.map(({ cause, critical_ns }) => ({
    name: causeName(cause),
    value: critical_ns,
    colour: CAUSES[cause]?.[1] ?? "idle",
  }));
  const missing = whyMissing(data, ["cannot_replay", "no_timeline"], { message: "the update takes no time" });
  return card(
    "What the update waits for",
    parts.length > 0
      ? barWithLegend(
          parts.sort((a, b) => b.value - a.value),
          "_ns",
        )
      : missing,
    h(
      "div",
      {},
      data.context.map((line) => note(line)),
    ),
  );
}

/** @param {NonNullable<Finding["source"]>} source */
function sourceText({ file, line, function: name }) {
  return `${file}${line === null ? "" : `:${line}`}, in ${name}`;
}

/**
 * @param {Data} data
 * @param {Finding} finding
 * @param {number} index
 */
function findingItem(data, finding, index) {
  const withoutGain = finding.category === "speed" ? "unknown" : finding.category;
  const gain = finding.gain_ns === null ? withoutGain : duration(finding.gain_ns);
  const basis = [
    finding.assumes && `The gain assumes that ${finding.assumes}.`,
    finding.limited_by.length > 0 && `Evidence is partial for ${finding.limited_by.map(heading).join(", ")}.`,
  ];
  const placed = data.timeline.rows.length > 0;
  return h(
    "li",
    { class: `finding ${finding.category}` },
    h("span", { class: "gain" }, gain),
    h(
      "div",
      {},
      placed
        ? h("button", { title: "Show it in the trace", click: () => showInTrace(data.places[index]) }, finding.message)
        : h("b", {}, finding.message),
      finding.source && h("p", {}, h("code", {}, sourceText(finding.source))),
      h("p", {}, `${finding.advice}.`),
      basis.some(Boolean) && note(basis.filter(Boolean).join(" ")),
    ),
  );
}

/** @param {Data} data */
function findingsCard(data) {
  const { findings } = data.packet;
  const cut = cutFrom(data.packet, "findings");
  return card(
    "Findings, by what each would gain alone",
    findings.length > 0
      ? h(
          "ol",
          {},
          findings.map((finding, i) => findingItem(data, finding, i)),
        )
      : note("None that would gain 1% of the update."),
    cut && note(`${cut.rows} more: `, h("code", {}, cut.more)),
  );
}

/** @param {Data} data */
function updatesCard(data) {
  const { selected, selected_count: count, sample } = data.packet.updates;
  if (data.updates.length < 2) return card("All updates", note("There is only this one."));
  /** @param {Update} update */
  const timeOf = (update) => (sample?.measure === "host" ? update.host_ns : (update.wall_ns ?? update.host_ns));
  /** @param {Update} update */
  const isChosen = (update) => update.number >= selected && update.number < selected + count;
  /** @param {Update} update */
  const isSteady = (update) => update.state === (sample?.measure === "host" ? "clean" : "captured");
  const stride = Math.ceil(data.updates.length / MOST_BARS);
  const bars = [];
  for (let i = 0; i < data.updates.length; i += stride) {
    const group = data.updates.slice(i, i + stride);
    bars.push(group.find(isChosen) ?? group.reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a)));
  }
  // A warm-up may be a hundred times longer, and must not flatten the rest.
  const usual = Math.max(...bars.filter((each) => isSteady(each) || isChosen(each)).map(timeOf));
  const top = Math.min(Math.max(...bars.map(timeOf)), 1.5 * usual);
  const columns = bars.map((update) => {
    const colour = isChosen(update) ? "wait" : isSteady(update) ? "span" : "idle";
    const style = `height:${Math.min(100, (100 * timeOf(update)) / top)}%;background:var(--${colour})`;
    return h("i", { style, title: `update ${update.number} (${update.state}): ${duration(timeOf(update))}` });
  });
  return card(
    "All updates",
    note(
      `${sample?.measure === "host" ? "Host time" : "Time"}, up to ${duration(top)}${stride > 1 ? `; the longest of every ${stride}` : ""}`,
    ),
    h("div", { class: "columns", role: "img", "aria-label": "The time of each update" }, columns),
    h("div", { class: "ends note" }, h("span", {}, data.updates[0].number), h("span", {}, data.updates.at(-1)?.number)),
    h(
      "div",
      { class: "legend" },
      legendItem("wait", "shown here"),
      legendItem("span", "steady"),
      legendItem("idle", "warm-up, disturbed or partial"),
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
      known.map(([field, value]) => [h("dt", {}, heading(field)), h("dd", {}, text(value))]),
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
    causesCard(data),
    h(
      "div",
      { class: "split" },
      h("div", {}, findingsCard(data), gaps),
      h("div", {}, updatesCard(data), coverageCard(packet), provenanceCard(packet.provenance)),
    ),
  );
}
