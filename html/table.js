// Tables that sort, flat or as a tree.
import { gapNotice, h, note } from "./dom.js";
import { figure, heading, shortened } from "./format.js";

const FIRST_ROWS = 12;
const MOST_CHILDREN = 200;

/**
 * @template Row
 * @param {Columns<Row>} columns
 * @returns {Column<Row>[]}
 */
function columnsOf(columns) {
  return columns.map((column) => (typeof column === "string" ? { field: column } : column));
}

/**
 * What is not a number has no bar.
 * @param {unknown} value
 */
function barLength(value) {
  return typeof value === "number" ? Math.abs(value) : 0;
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 * @param {number} largest
 */
function cellOf(column, row, largest) {
  const value = row[column.field];
  const text = figure(column.field, value);
  const share = column.bar && largest > 0 ? `--share:${(100 * barLength(value)) / largest}%` : null;
  const kind = column.wide ? "wide" : typeof value === "string" ? "text" : "number";
  const content = column.cell?.(row) ?? (column.wide ? shortened(text, 90) : text);
  return h("td", { class: kind, style: share, title: column.wide ? text : null }, content);
}

/**
 * Calls `draw` with an order of rows, at once and whenever a heading is pressed.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} sample
 * @param {(order: (a: Row, b: Row) => number) => void} draw
 */
function sortingHead(columns, sample, draw) {
  const cells = columns.map((column) => {
    const text = column.wide || sample.some((row) => typeof row[column.field] === "string");
    const sort = () => {
      const rising = cell.ariaSort ? cell.ariaSort === "descending" : text;
      for (const each of cells) each.ariaSort = null;
      cell.ariaSort = rising ? "ascending" : "descending";
      draw((a, b) => {
        const [x, y] = [a[column.field] ?? -Infinity, b[column.field] ?? -Infinity];
        return (rising ? 1 : -1) * (Number(x > y) - Number(x < y));
      });
    };
    /** @type {HTMLElement} */
    const cell = h(
      "th",
      { class: text ? "text" : "number" },
      h("button", { click: sort }, column.title ?? heading(column.field)),
    );
    return cell;
  });
  draw(() => 0);
  return h("thead", {}, h("tr", {}, cells));
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
function largestOf(columns, rows) {
  return columns.map(({ field, bar }) =>
    bar ? rows.reduce((most, row) => Math.max(most, barLength(row[field])), 0) : 0,
  );
}

/**
 * A column that no row has a value for is left out.
 * @template Row
 * @param {Row[]} rows
 * @param {Columns<NoInfer<Row>>} wanted
 */
export function table(rows, wanted) {
  const columns = columnsOf(wanted).filter((column) => rows.some((row) => row[column.field] !== null));
  const largest = largestOf(columns, rows);
  const body = h("tbody");
  let sorted = rows;
  let shown = rows.length <= FIRST_ROWS + 4 ? rows.length : FIRST_ROWS;
  const more = h("button", { class: "more", click: () => show(5 * shown) });
  /** @param {number} count */
  function show(count) {
    shown = count;
    body.replaceChildren(
      ...sorted.slice(0, shown).map((row) =>
        h(
          "tr",
          {},
          columns.map((column, i) => cellOf(column, row, largest[i])),
        ),
      ),
    );
    more.hidden = shown >= rows.length;
    more.textContent = `Show more (${figure("", rows.length - shown)} left)`;
  }
  const head = sortingHead(columns, rows, (order) => {
    sorted = [...rows].sort(order);
    show(shown);
  });
  return h("div", { class: "rows" }, h("table", {}, head, body), more);
}

/**
 * The rows of a query kind, or why there are none.
 * @template Row
 * @param {Table<Row>} source
 * @param {Columns<NoInfer<Row>>} columns
 */
export function queryTable(source, columns) {
  if (source.total === 0) return source.gaps.length > 0 ? gapNotice(source.gaps[0]) : note("None in this step.");
  const left = source.total - source.rows.length;
  return [table(source.rows, columns), left > 0 && note(`${figure("", left)} more: `, h("code", {}, source.query))];
}

/**
 * The arrow keys move, open and close; Enter activates.
 * @template {{ name: string }} Row
 * @param {TreeSource<Row>} source
 * @param {string} title Heads the first column, which shows each row's `name`.
 * @param {Columns<NoInfer<Row>>} wanted
 */
export function treeTable(source, title, wanted) {
  const columns = columnsOf(wanted);
  const tops = source.roots.map(source.fields);
  const largest = largestOf(columns, tops);
  /** @type {Map<number, boolean>} */
  const opened = new Map();
  const body = h("tbody");
  /** @type {(a: Row, b: Row) => number} */
  let order = () => 0;

  /**
   * @param {number} node
   * @param {number} depth
   * @param {boolean | null} open Null for a leaf.
   */
  function rowOf(node, depth, open) {
    /** @param {boolean} to */
    const turn = (to) => {
      opened.set(node, to);
      draw();
      /** @type {HTMLElement} */ (body.querySelector(`[data-node="${node}"]`)).focus();
    };
    /** @param {KeyboardEvent} event */
    const keydown = (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "ArrowRight" || event.key === "ArrowLeft") turn(event.key === "ArrowRight");
      else if (event.key === "Enter") source.activate ? source.activate(node) : turn(!open);
      else return;
      event.preventDefault();
    };
    const fields = source.fields(node);
    const { name } = fields;
    const attributes = {
      "data-node": node,
      "aria-expanded": open === null ? null : String(open),
      tabindex: body.firstChild ? -1 : 0,
    };
    /** @type {HTMLElement} */
    const row = h(
      "tr",
      { ...attributes, keydown, click: () => turn(!open), dblclick: () => source.activate?.(node) },
      h("td", { class: "wide branch", title: name, style: `--depth:${Math.min(depth, 20)}` }, name),
      columns.map((column, i) => cellOf(column, fields, largest[i])),
    );
    return row;
  }

  function draw() {
    body.replaceChildren();
    /** @param {number[]} nodes */
    const sorted = (nodes) =>
      nodes.map((node) => ({ node, fields: source.fields(node) })).sort((a, b) => order(a.fields, b.fields));
    /** @type {{ node: number, depth: number, more?: number }[]} */
    const pending = [];
    /**
     * @param {number[]} nodes
     * @param {number} depth
     */
    const push = (nodes, depth) => {
      if (nodes.length > MOST_CHILDREN) pending.push({ node: -1, depth, more: nodes.length - MOST_CHILDREN });
      for (const { node } of sorted(nodes).slice(0, MOST_CHILDREN).reverse()) pending.push({ node, depth });
    };
    push(source.roots, 0);
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { node, depth, more } = next;
      if (more) {
        body.append(
          h("tr", {}, h("td", { class: "branch note", style: `--depth:${depth}` }, `and ${figure("", more)} more`)),
        );
        continue;
      }
      const children = source.children(node);
      const open = children.length === 0 ? null : (opened.get(node) ?? source.isOpen(node, depth));
      body.append(rowOf(node, depth, open));
      if (open) push(children, depth + 1);
    }
  }

  const head = sortingHead([{ field: "name", title, wide: true }, ...columns], tops, (chosen) => {
    order = chosen;
    draw();
  });
  return h("div", { class: "rows" }, h("table", { role: "treegrid" }, head, body));
}
