// The totals of a region that was dragged over the timeline.
import { firstAbove } from "./data.js";
import { h, note } from "./dom.js";
import { duration, figure, percentage } from "./format.js";
import { table } from "./table.js";

/**
 * An event counts with the part of it that is inside the region.
 * @param {Scene} scene
 * @param {NonNullable<Scene["region"]>} region
 */
export function regionTotals({ data, tops }, { from, to, top, bottom }) {
  const { rows, names } = data.timeline;
  /** @type {Map<string, { name: string, track: string, count: number, total_ns: number }>} */
  const totals = new Map();
  for (let number = top; number <= bottom; number++) {
    const row = rows[number];
    if (tops[number] === tops[number - 1]) continue;
    const track =
      data.packet.provenance.processes > 1 && row.rank !== null ? `rank ${row.rank}, ${row.track}` : row.track;
    for (let i = firstAbove(row.end, from); i < row.count && row.start[i] < to; i++) {
      const key = `${row.label[i]} ${track}`;
      const total = totals.get(key) ?? {
        name: names[row.label[i]] || "short events, merged",
        track,
        count: 0,
        total_ns: 0,
      };
      total.count += 1;
      total.total_ns += Math.min(row.end[i], to) - Math.max(row.start[i], from);
      totals.set(key, total);
    }
  }
  const sorted = [...totals.values()].sort((a, b) => b.total_ns - a.total_ns);
  const count = sorted.reduce((sum, row) => sum + row.count, 0);
  const listed = sorted.map((row) => ({ ...row, share: row.total_ns / (to - from) }));
  return [
    h("h2", {}, `${duration(to - from)} selected, with ${figure("", count)} event${count === 1 ? "" : "s"}`),
    count === 0
      ? note("Nothing runs there.")
      : table(listed, [
          { field: "name", wide: true },
          "track",
          "count",
          { field: "share", title: "of the region", cell: (row) => percentage(row.share) },
          { field: "total_ns", bar: true },
        ]),
  ];
}
