// The model: its modules with their gradients, and its dataflow.
import { childLists } from "./data.js";
import { dataflowCard } from "./dataflow.js";
import { card, h, whyMissing } from "./dom.js";
import { queryTable, treeTable } from "./table.js";

/** @param {TableRow<"modules">} row */
function faultBadge(row) {
  if (row.gradient_faults === null || row.parameters === 0) return "–";
  return row.gradient_faults > 0 ? h("span", { class: "badge bad" }, `${row.gradient_faults} at fault`) : "sound";
}

/** @param {TableRow<"gradients">} row */
function stateBadge(row) {
  return h("span", { class: row.state === "present" ? null : "badge bad" }, row.state.replace("_", "-"));
}

/** @param {Data} data */
function modulesCard(data) {
  const { rows, gaps } = data.tables.modules;
  if (rows.length === 0) return card("Modules", whyMissing(data, [], gaps[0] ?? { message: "no modules recorded" }));
  /** @type {number[]} */
  const last = [];
  const parents = rows.map((row, i) => {
    last[row.depth] = i;
    return last[row.depth - 1] ?? -1;
  });
  const children = childLists(parents);
  /** @type {TreeSource<TableRow<"modules">>} */
  const source = {
    roots: [...rows.keys()].filter((i) => parents[i] < 0),
    children: (node) => children[node],
    fields: (node) => {
      const { name, type } = rows[node];
      return { ...rows[node], name: name === type ? name : `${name} (${type})` };
    },
    isOpen: (node, depth) => depth === 0 || (rows[node].gradient_faults ?? 0) > 0,
  };
  /** @type {Column<TableRow<"modules">>[]} */
  const columns = [
    { field: "parameters" },
    { field: "forward_ns", bar: true },
    { field: "backward_ns", bar: true },
    { field: "kernel_ns", title: "kernels" },
    { field: "gradient_faults", title: "gradients", cell: faultBadge },
  ];
  return card(
    "Modules",
    treeTable(
      source,
      "module",
      columns.filter(({ field }) => rows.some((row) => row[field] !== null)),
    ),
  );
}

/** @param {Data} data */
export function modelView(data) {
  const { gradients } = data.tables;
  const faultsFirst = [...gradients.rows].sort((a, b) => Number(a.state === "present") - Number(b.state === "present"));
  /** @type {Columns<TableRow<"gradients">>} */
  const rank = data.packet.provenance.processes > 1 ? ["rank"] : [];
  /** @type {Columns<TableRow<"gradients">>} */
  const columns = [
    { field: "key", title: "parameter", wide: true },
    ...rank,
    { field: "state", cell: stateBadge },
    "norm",
  ];
  return h(
    "div",
    { class: "page" },
    h(
      "div",
      { class: "split even" },
      modulesCard(data),
      card("Gradients", queryTable({ ...gradients, rows: faultsFirst }, columns)),
    ),
    dataflowCard(data),
  );
}
