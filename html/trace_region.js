// The totals of a region that was dragged over the timeline.
import { firstAbove } from "./data.js";
import { h, note } from "./dom.js";
import { duration, figure, percentage } from "./format.js";
import { table } from "./table.js";

/**
 * @param {EventRow} row
 * @param {number} from
 * @param {number} to
 */
function timeWithin(row, from, to) {
  let time = 0;
  for (let i = firstAbove(row.end, from); i < row.count && row.start[i] < to; i++)
    time += Math.min(row.end[i], to) - Math.max(row.start[i], from);
  return time;
}

/**
 * An event counts with the part of it that is inside the region.
 * @param {Scene} scene
 * @param {NonNullable<Scene["region"]>} region
 */
export function regionTotals({ data, tops }, { from, to, top, bottom }) {
  const { rows, names } = data.timeline;
  /** @type {Map<string, { name: string, track: string, count: number, self_ns: number, total_ns: number }>} */
  const totals = new Map();
  for (let number = top; number <= bottom; number++) {
    const row = rows[number];
    if (tops[number] === tops[number - 1]) continue;
    const track =
      data.packet.provenance.processes > 1 && row.rank !== null ? `rank ${row.rank}, ${row.track}` : row.track;
    // The next row of a thread holds what its spans call. That of a stream holds kernels that only overlap.
    const next = number < bottom && tops[number + 1] !== tops[number] ? rows[number + 1] : null;
    const inner = next?.track === row.track && next.rank === row.rank && row.kind !== "stream" ? next : null;
    for (let i = firstAbove(row.end, from); i < row.count && row.start[i] < to; i++) {
      const [start, end] = [Math.max(row.start[i], from), Math.min(row.end[i], to)];
      const key = `${row.label[i]} ${track}`;
      const total = totals.get(key) ?? {
        name: names[row.label[i]] || "short events, merged",
        track,
        count: 0,
        self_ns: 0,
        total_ns: 0,
      };
      total.count += 1;
      total.total_ns += end - start;
      total.self_ns += end - start - (inner ? timeWithin(inner, start, end) : 0);
      totals.set(key, total);
    }
  }
  const sorted = [...totals.values()].sort((a, b) => b.self_ns - a.self_ns);
  const count = sorted.reduce((sum, row) => sum + row.count, 0);
  const listed = sorted.map((row) => ({ ...row, share: row.self_ns / (to - from) }));
  return [
    h("h2", {}, `${duration(to - from)} selected, with ${figure("", count)} event${count === 1 ? "" : "s"}`),
    count === 0
      ? note("Nothing runs there.")
      : table(listed, [
          { field: "name", wide: true },
          "track",
          "count",
          { field: "share", title: "of the region", cell: (row) => percentage(row.share) },
          { field: "self_ns", bar: true },
          "total_ns",
        ]),
  ];
}
