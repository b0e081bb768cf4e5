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
 * @param {EventRow[]} rows
 * @param {Uint8Array} bytes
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
  for (const row of rows) {
    row.start = column(new Float64Array(row.count));
    row.end = column(new Float64Array(row.count));
    for (let i = 0; i < row.count; i++) {
      if (i > 0) row.start[i] += row.start[i - 1];
      row.end[i] += row.start[i];
    }
    row.label = column(new Int32Array(row.count));
    row.detail = column(new Int32Array(row.count));
    row.path = column(new Int32Array(row.count));
    row.style = column(new Uint8Array(row.count));
    row.launchRow = column(new Int32Array(row.count));
    row.delay = column(new Float64Array(row.count));
  }
}

/** @returns {Promise<Data>} */
export async function loadData() {
  const [data, events] = await Promise.all([unpack("data").json(), unpack("events").arrayBuffer()]);
  readEvents(data.timeline.rows, new Uint8Array(events));
  return { ...data, packet: JSON.parse(textOf("packet")) };
}

/**
 * From the outermost down to the path itself, without the root.
 * @param {PathColumns} paths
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
