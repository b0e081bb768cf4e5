// Kernel time by class, and each operator against the GPU's peaks.
import { barWithLegend, classColour, className, legendItem } from "./bars.js";
import { card, gapNotice, h, note, svg } from "./dom.js";
import { duration, figure, percentage, shortened } from "./format.js";
import { showInTrace } from "./state.js";
import { queryTable } from "./table.js";

const ROOF_PLOT = { width: 1100, height: 340, left: 64, right: 20, top: 14, bottom: 42 };
const MOST_POINTS = 300;
const NAMED_POINTS = 6;
const SLOWEST_POINT_ONE_IN = 1e5; // Of the fastest rate. An operator with a handful of FLOPs would stretch the axis.
const SMALLEST_POINT_ONE_IN = 50; // Of the longest. Smaller ones would stretch the axes, and matter little.

/** @param {Data} data */
export function classesCard({ packet }) {
  const parts = packet.classes.map((row) => ({
    name: className(row.class),
    value: row.total_ns,
    colour: classColour(row.class),
  }));
  return parts.length > 0 && card("Kernel time by class", barWithLegend(parts, "_ns"));
}

/**
 * A logarithmic axis over whole powers of ten.
 * @param {number[]} values
 * @param {number} from Pixels.
 * @param {number} to
 */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(Math.ceil(Math.log10(1.2 * Math.max(...values))), low + 1);
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return {
    ticks,
    at: (/** @type {number} */ value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

/** @param {TableRow<"roofline">} row */
function shapesText({ shapes }) {
  return shapes
    .filter((shape) => shape.length > 0)
    .map((shape) => shape.join("×"))
    .join(", ");
}

/** @param {Data} data */
function rooflinePlot({ tables, peaks, operator_places: places }) {
  const points = tables.roofline.rows
    .flatMap((row, index) =>
      row.flops && row.bytes && row.kernel_ns
        ? [{ row, index, time: row.kernel_ns, intensity: row.flops / row.bytes, rate: row.flops / row.kernel_ns / 1e3 }]
        : [],
    )
    .filter((point, _, all) => point.time >= all[0].time / SMALLEST_POINT_ONE_IN)
    .slice(0, MOST_POINTS)
    .filter((point, i, all) => i < NAMED_POINTS || all.every(({ rate }) => point.rate >= rate / SLOWEST_POINT_ONE_IN));
  if (points.length === 0) return null;
  const roofs = Object.entries(peaks?.tflops ?? {});
  const bandwidth = (peaks?.gbps ?? 0) / 1e3;
  const x = logAxis(
    [...points.map((point) => point.intensity), ...roofs.map(([, peak]) => (2 * peak) / bandwidth)],
    ROOF_PLOT.left,
    ROOF_PLOT.width - ROOF_PLOT.right,
  );
  const y = logAxis(
    [...points.map((point) => point.rate), ...roofs.map(([, peak]) => peak)],
    ROOF_PLOT.height - ROOF_PLOT.bottom,
    ROOF_PLOT.top,
  );
  const [left, right, bottom] = [
    ROOF_PLOT.left,
    ROOF_PLOT.width - ROOF_PLOT.right,
    ROOF_PLOT.height - ROOF_PLOT.bottom,
  ];
  const start = Math.max(x.ticks[0], y.ticks[0] / bandwidth);
  /** @param {number} time */
  const radius = (time) => Math.max(3, 14 * Math.sqrt(time / points[0].time));
  // A name goes to the right of its point, unless a longer operator is in the way.
  const named = points
    .slice(0, NAMED_POINTS)
    .map((point) => ({
      name: point.row.name,
      x: x.at(point.intensity) + radius(point.time) + 5,
      y: y.at(point.rate) + 4,
    }))
    .filter((a, i, all) => all.slice(0, i).every((b) => Math.abs(a.x - b.x) > 170 || Math.abs(a.y - b.y) > 14));
  /** @param {number} tick */
  const tickLabel = (tick) => tick.toLocaleString("en-US", { maximumFractionDigits: 9 });
  const plot = svg(
    "svg",
    { class: "roofline", viewBox: `0 0 ${ROOF_PLOT.width} ${ROOF_PLOT.height}` },
    x.ticks.map((tick) => [
      svg("line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: ROOF_PLOT.top, y2: bottom }),
      svg("text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, tickLabel(tick)),
    ]),
    y.ticks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
      svg("text", { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, tickLabel(tick)),
    ]),
    svg("text", { x: (left + right) / 2, y: ROOF_PLOT.height - 4, "text-anchor": "middle" }, "FLOPs per byte"),
    svg("text", { transform: `translate(11 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, "TFLOP/s"),
    roofs.map(([precision, peak]) => [
      svg("path", {
        class: "roof",
        d: `M${x.at(start)} ${y.at(start * bandwidth)}L${x.at(peak / bandwidth)} ${y.at(peak)}H${right}`,
      }),
      svg(
        "text",
        { x: right - 4, y: y.at(peak) - 4, "text-anchor": "end" },
        `${precision} peak, ${figure("", peak)} TFLOP/s`,
      ),
    ]),
    points.map(({ row, index, time, intensity, rate }) => {
      const go = () => showInTrace(places[index]);
      const efficiency = row.efficiency === null ? "" : `, ${percentage(row.efficiency)} of the roofline`;
      return svg(
        "circle",
        {
          class: "point",
          cx: x.at(intensity),
          cy: y.at(rate),
          r: radius(time),
          fill: `var(--${classColour(row.class)})`,
          role: "button",
          tabindex: 0,
          click: go,
          keydown: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && go(),
        },
        svg("title", {}, `${row.name} (${shapesText(row)}): ${duration(time)} in ${row.count}${efficiency}`),
      );
    }),
    named.map((at) => svg("text", { x: at.x, y: at.y, "pointer-events": "none" }, shortened(at.name, 26))),
  );
  const classes = [...new Set(points.map((point) => point.row.class))];
  return [
    plot,
    h(
      "div",
      { class: "legend" },
      classes.map((name) => legendItem(classColour(name), className(name))),
      note("A point's area is its time. A click shows the operator in the timeline."),
    ),
  ];
}

/** @param {Data} data */
export function rooflineCard(data) {
  const { roofline } = data.tables;
  if (!roofline.rows.some((row) => row.kernel_ns !== null)) return null;
  /** @type {Columns<TableRow<"roofline">>} */
  const columns = [
    {
      field: "name",
      title: "operator",
      wide: true,
      cell: (row) => [row.name, h("span", { class: "note" }, ` ${shapesText(row)}`)],
    },
    "precision",
    "bound",
    "count",
    { field: "tflops", title: "TFLOP/s" },
    { field: "gbps", title: "GB/s" },
    {
      field: "efficiency",
      title: "of roofline",
      cell: (row) => (row.efficiency === null ? "–" : percentage(row.efficiency)),
    },
    { field: "kernel_ns", title: "time", bar: true },
  ];
  return card(
    "Roofline",
    rooflinePlot(data),
    roofline.gaps.map((gap) => gapNotice({ message: gap.message })),
    queryTable(roofline, columns),
  );
}
