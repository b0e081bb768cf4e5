// Unpacks what the analyzer put into the page.

/** @param {string} id */
function textOf(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** @param {string} id */
function unpack(id) {
  const text = atob(textOf(id));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/**
 * @param {TrackRow[]} rows
 * @param {Uint8Array} bytes
 * @returns {EventRow[]}
 */
function readEvents(rows, bytes) {
  let at = 0;
  /**
   * @template {Float64Array | Int32Array | Uint8Array} T
   * @param {T} values
   */
  function column(values) {
    for (let i = 0; i < values.length; i++) {
      let byte = bytes[at++];
      const negative = byte & 1;
      let value = (byte & 0x7f) >> 1;
      for (let scale = 64; byte & 0x80; scale *= 128) {
        byte = bytes[at++];
        value += (byte & 0x7f) * scale;
      }
      values[i] = negative ? -value : value;
    }
    return values;
  }
  return rows.map((row) => {
    const start = column(new Float64Array(row.count));
    const end = column(new Float64Array(row.count));
    for (let i = 0; i < row.count; i++) {
      if (i > 0) start[i] += start[i - 1];
      end[i] += start[i];
    }
    // The columns are read in the order that they were written.
    return {
      ...row,
      start,
      end,
      label: column(new Int32Array(row.count)),
      detail: column(new Int32Array(row.count)),
      path: column(new Int32Array(row.count)),
      style: column(new Uint8Array(row.count)),
      launchRow: column(new Int32Array(row.count)),
      delay: column(new Float64Array(row.count)),
    };
  });
}

/** @returns {Promise<RunData>} */
export function loadRun() {
  return unpack("run").json();
}

/** @type {Map<number, Promise<Data>>} */
const loadedPages = new Map();

/**
 * @param {RunData} run
 * @param {number} page
 * @returns {Promise<Data>}
 */
async function unpackPage(run, page) {
  /** @type {[ViewerData, ArrayBuffer, ReportData]} */
  const [data, events, packet] = await Promise.all([
    unpack(`data${page}`).json(),
    unpack(`events${page}`).arrayBuffer(),
    page === 0 ? JSON.parse(textOf("packet")) : unpack(`packet${page}`).json(),
  ]);
  const rows = readEvents(data.timeline.rows, new Uint8Array(events));
  return { ...run, ...data, page, packet, timeline: { ...data.timeline, rows } };
}

/**
 * A step is unpacked when it is first looked at.
 * @param {RunData} run
 * @param {number} page
 */
export function loadPage(run, page) {
  const loading = loadedPages.get(page) ?? unpackPage(run, page);
  loadedPages.set(page, loading);
  return loading;
}

/**
 * What was left out of one of the report's lists, if anything.
 * @param {ReportData} packet
 * @param {keyof ReportData} list
 * @returns {ReportData["cut"][string] | undefined}
 */
export function cutFrom(packet, list) {
  return packet.cut[list];
}

/**
 * From the outermost down to the path itself, without the root.
 * @param {FlameTree} paths
 * @param {number} path
 */
export function lineage(paths, path) {
  const chain = [];
  for (let at = path; at > 0; at = paths.parent[at]) chain.push(at);
  return chain.reverse();
}

/**
 * @param {PathColumns} paths
 * @param {number} path
 */
export function pathText(paths, path) {
  return lineage(paths, path)
    .map((each) => paths.name[each])
    .join(" / ");
}

/** @param {number[]} parents Negative for a root. */
export function childLists(parents) {
  /** @type {number[][]} */
  const lists = parents.map(() => []);
  for (const [node, parent] of parents.entries()) lists[parent]?.push(node);
  return lists;
}

/**
 * The first index from `low` on whose value is above `value`.
 * @param {Float64Array} sorted
 * @param {number} value
 */
export function firstAbove(sorted, value, low = 0) {
  let high = low;
  for (let stride = 1; high < sorted.length && sorted[high] <= value; stride *= 2) {
    low = high + 1;
    high += stride;
  }
  for (high = Math.min(high, sorted.length); low < high; ) {
    const middle = (low + high) >> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}
