// What the devices did: the breakdown, kernels, copies, calls, and the ranks together.
import { legendItem, stackedBar } from "./bars.js";
import { cutFrom } from "./data.js";
import { card, h, note, whyMissing } from "./dom.js";
import { duration, figure } from "./format.js";
import { classesCard, rooflineCard } from "./roofline.js";
import { queryTable } from "./table.js";

/** @typedef {ReportData["devices"][number]} Device */

/** @type {[string, keyof Device, string][]} */
const BREAKDOWN = [
  ["compute", "compute_ns", "kernel"],
  ["exposed communication", "exposed_comm_ns", "communication"],
  ["exposed copies", "exposed_copy_ns", "copy"],
  ["idle", "idle_ns", "idle"],
];
const NO_DEVICE = [
  "no_device_data",
  "no_driver",
  "cuda_not_initialized",
  "cupti_not_found",
  "cupti_unsupported",
  "cupti_busy",
  "cupti_failed",
  "no_timeline",
];

/** @param {Pick<TableRow<"kernels">, "name" | "short_name" | "functor">} row */
export function kernelName(row) {
  return h("span", { title: row.name }, row.functor ? `${row.short_name}<${row.functor}>` : row.short_name);
}

/** @param {Device} device */
function breakdownBar(device) {
  const parts = BREAKDOWN.flatMap(([name, field, colour]) => {
    const value = device[field];
    return value === null ? [] : [{ name, value, colour }];
  });
  return parts.length < BREAKDOWN.length ? note("on a clock of its own") : stackedBar(parts, "_ns");
}

/** @param {Data} data */
function breakdownCard(data) {
  const { devices } = data.packet;
  const several = data.packet.provenance.processes > 1;
  if (devices.length === 0)
    return card("Breakdown", whyMissing(data, NO_DEVICE, { message: "no device did any work in this step" }));
  const rows = devices.map((device) => [
    h("span", {}, `${several ? `rank ${device.rank}, ` : ""}GPU ${figure("", device.device)}`),
    breakdownBar(device),
    h("span", { class: "number" }, `busy ${duration(device.busy_ns)}`),
  ]);
  const cut = cutFrom(data.packet, "devices");
  return card(
    "Breakdown",
    h("div", { class: "devices" }, rows),
    h(
      "div",
      { class: "legend" },
      BREAKDOWN.map(([name, , colour]) => legendItem(colour, name)),
    ),
    cut && note(`${cut.rows} more: `, h("code", {}, cut.more)),
  );
}

/** @param {Data} data */
function rankCards({ tables, packet }) {
  const several = packet.provenance.processes > 1;
  const bound = packet.cross_rank_uncertainty_ns;
  /** @type {Columns<TableRow<"ranks">>} */
  const waits = [
    { field: "host", wide: true },
    "rank",
    "wall_ns",
    "wait_ns",
    { field: "wait_caused_ns", bar: true },
    { field: "wait_caused_min_ns", title: "at least" },
    { field: "wait_caused_max_ns", title: "at most" },
    "came_last",
    { field: "offset_slack_ns", title: "clock slack" },
  ];
  /** @type {Columns<TableRow<"collectives">>} */
  const parts = [
    { field: "path", wide: true },
    "name",
    "rank",
    "bytes",
    "duration_ns",
    { field: "wait_ns", bar: true },
    "transfer_ns",
    "last_rank",
    "bytes_per_second",
  ];
  return [
    several &&
      card(
        "Ranks",
        note(
          bound === null
            ? "Nothing bounds the clocks both ways, so waits are estimates."
            : `The clocks are placed to within ${duration(bound)}.`,
        ),
        queryTable(tables.ranks, waits),
      ),
    (several || tables.collectives.total > 0) && card("Collectives", queryTable(tables.collectives, parts)),
  ];
}

/** @param {Data} data */
export function gpuView(data) {
  const { kernels, copies, api, nsight } = data.tables;
  /** @type {Columns<TableRow<"kernels" | "copies" | "api">>} */
  const times = ["count", "avg_ns", "max_ns", { field: "total_ns", bar: true }];
  /** @type {Column<TableRow<"api" | "nsight">>} */
  const name = { field: "name", wide: true };
  /** @type {Column<TableRow<"copies">>} */
  const direction = { field: "name", wide: true, cell: (row) => row.name.replaceAll("_", " ") };
  return h(
    "div",
    { class: "page" },
    breakdownCard(data),
    classesCard(data),
    rankCards(data),
    rooflineCard(data),
    kernels.total > 0 &&
      card(
        "Kernels",
        queryTable(kernels, [{ field: "short_name", title: "kernel", wide: true, cell: kernelName }, ...times]),
      ),
    copies.total > 0 &&
      card("Memcpys and memsets", queryTable(copies, [direction, "bytes", "bytes_per_second", ...times])),
    api.total > 0 && card("API calls", queryTable(api, [name, ...times])),
    nsight.total > 0 &&
      card(
        "Nsight reports",
        queryTable(nsight, [name, "found_in", "count", "total_ns", "nsight_count", "nsight_total_ns", "projected_ns"]),
      ),
  );
}
