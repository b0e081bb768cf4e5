// Memory over time, the lives of the largest allocations, and what is live at the peak.
import { barWithLegend, tiles } from "./bars.js";
import { card, h, note, svg, whyMissing } from "./dom.js";
import { byteSize, duration, figure, roundStep, shortened, tickText } from "./format.js";
import { queryTable, table } from "./table.js";

const PLOT = { width: 1200, left: 76, right: 16, top: 22, height: 190 };
const MOST_LIVES = 16;
const CATEGORY_COLOURS = ["span", "copy", "kernel", "communication", "call", "wait", "merged"];

/**
 * @param {number[][]} points Pairs of a time and the bytes then in use.
 * @param {(time: number) => number} x
 */
function memoryCurve(points, x) {
  const [start, end] = [points[0][0], points[points.length - 1][0]];
  const peak = points.reduce((a, b) => (b[1] > a[1] ? b : a));
  const step = 2 ** Math.ceil(Math.log2(Math.max(peak[1] / 6, 1)));
  const bottom = PLOT.top + PLOT.height;
  /** @param {number} bytes */
  const y = (bytes) => bottom - (PLOT.height * bytes) / Math.max(peak[1], 1);
  const marks = [];
  for (let bytes = 0; bytes <= peak[1]; bytes += step) {
    marks.push(svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.width - PLOT.right, y1: y(bytes), y2: y(bytes) }));
    marks.push(svg("text", { x: PLOT.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, byteSize(bytes)));
  }
  const tick = roundStep((end - start) / 9);
  for (let time = 0; time <= (end - start) * 0.97; time += tick)
    marks.push(
      svg("text", { x: x(start + time), y: bottom + 18, "text-anchor": "middle" }, tickText(time, tick, end - start)),
    );
  const outline = `M${x(start)} ${bottom}${points.map(([time, bytes]) => `H${x(time)}V${y(bytes)}`).join("")}H${PLOT.width - PLOT.right}V${bottom}`;
  const label = {
    class: "strong",
    x: Math.max(PLOT.left + 50, Math.min(x(peak[0]), PLOT.width - 70)),
    y: PLOT.top - 9,
    "text-anchor": "middle",
  };
  return svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${bottom + 26}`, role: "img", "aria-label": "Memory over time" },
    marks,
    svg("path", { class: "area", d: outline }),
    svg("circle", { class: "dot", cx: x(peak[0]), cy: y(peak[1]), r: 4 }),
    svg("text", label, `peak ${byteSize(peak[1])}`),
  );
}

/**
 * @param {TableRow<"memory">[]} rows
 * @param {(time: number) => number} x
 */
function lifetimes(rows, x) {
  const right = PLOT.width - PLOT.right;
  const bars = rows.map((row, i) => {
    const from = Math.min(right - 2, Math.max(PLOT.left, row.start_ns === null ? 0 : x(row.start_ns)));
    const to = Math.max(from + 2, Math.min(right, row.end_ns === null ? right : x(row.end_ns)));
    const rooms = [to - from, right - to, from - PLOT.left];
    const side = rooms[0] > 420 ? 0 : rooms.indexOf(Math.max(...rooms));
    const text = shortened(row.path ?? "made before the step", Math.floor(rooms[side] / 7.5));
    return svg(
      "g",
      { transform: `translate(0 ${20 * i})` },
      svg(
        "title",
        {},
        `${figure("category", row.category)}, lives ${row.lifetime_ns === null ? "beyond the recording" : duration(row.lifetime_ns)}`,
      ),
      svg("rect", {
        x: from,
        width: to - from,
        height: 17,
        rx: 2,
        fill: `var(--${row.live_at_peak ? "span" : "idle"})`,
      }),
      svg("text", { x: PLOT.left - 8, y: 13, "text-anchor": "end" }, byteSize(row.bytes)),
      svg(
        "text",
        {
          class: side === 0 ? "inside" : null,
          x: [from + 6, to + 6, from - 6][side],
          y: 13,
          "text-anchor": side === 2 ? "end" : null,
        },
        text,
      ),
    );
  });
  return svg("svg", { viewBox: `0 0 ${PLOT.width} ${20 * rows.length}`, role: "img", "aria-label": "Lifetimes" }, bars);
}

/** @param {Data} data */
function memoryOverTime({ curve, tables, packet }) {
  if (!curve) return null;
  const [start, end] = [curve.points[0][0], curve.points[curve.points.length - 1][0]];
  /** @param {number} time */
  const x = (time) => PLOT.left + ((PLOT.width - PLOT.left - PLOT.right) * (time - start)) / Math.max(end - start, 1);
  const own = tables.memory.rows.filter(
    (row) =>
      row.rank === curve.rank &&
      row.measure === packet.memory.measure &&
      (curve.device === null || row.device === curve.device),
  );
  const largest = own.slice(0, MOST_LIVES).sort((a, b) => (a.start_ns ?? -Infinity) - (b.start_ns ?? -Infinity) || 0);
  const place = curve.device === null ? "the host" : `GPU ${curve.device}`;
  const probed = packet.updates.probed && `, in step ${packet.updates.probed}, which the probes slowed`;
  return card(
    `${packet.memory.measure === "tensor" ? "Tensors" : "Driver allocations"} on ${place} of rank ${curve.rank}${probed || ""}`,
    memoryCurve(curve.points, x),
    h("h3", {}, "Lives of the largest"),
    note("Blue ones are live at the peak."),
    lifetimes(largest, x),
  );
}

/** @param {Data} data */
export function memoryView(data) {
  const { memory } = data.packet;
  const advice = "for PyTorch, capture with --torch, or profile with profile_memory=True";
  if (memory.peak_bytes === null && data.tables.memory.total === 0)
    return h(
      "div",
      { class: "page" },
      whyMissing(data, ["no_memory_events", "no_allocations"], { message: "no memory events were recorded", advice }),
    );
  /** @type {[keyof typeof memory, string][]} */
  const names = [
    ["peak_bytes", "peak"],
    ["reserved_bytes", "reserved by the allocator"],
    ["pool_peak_bytes", "held by pools"],
    ["outliving_bytes", "outlives the step"],
  ];
  const categories = memory.live_at_peak ?? [];
  const parts = categories.map((row, i) => ({
    name: row.category.replaceAll("_", " "),
    value: row.bytes,
    colour: row.category === "other" ? "idle" : CATEGORY_COLOURS[i % CATEGORY_COLOURS.length],
  }));
  const live = data.tables.memory.rows.filter((row) => row.live_at_peak);
  /** @type {Columns<TableRow<"memory">>} */
  const columns = [
    { field: "path", title: "made in", wide: true },
    "category",
    "lifetime_ns",
    { field: "bytes", bar: true },
  ];
  return h(
    "div",
    { class: "page" },
    tiles(
      names.filter(([field]) => memory[field] !== null).map(([field, name]) => [name, figure(field, memory[field])]),
    ),
    memoryOverTime(data),
    parts.length > 0 &&
      card("Live at the peak", barWithLegend(parts, "bytes"), live.length > 0 && table(live, columns)),
    card("All allocations", queryTable(data.tables.memory, columns)),
  );
}
