// What the wheel, the pointer and the keys do to the timeline.
import { firstAbove } from "./data.js";
import { AXIS, GUTTER } from "./trace_draw.js";

/** @typedef {import("./trace.js").Timeline} Timeline */

/**
 * @param {Timeline} timeline
 * @param {MouseEvent} event
 * @returns {EventRef | null}
 */
function eventAt({ scene, canvas }, event) {
  const y = event.offsetY - AXIS + scene.scroll;
  const number = scene.tops.findIndex((top) => top <= y && y < top + scene.rowHeight);
  const row = scene.data.timeline.rows[number];
  if (!row || event.offsetX < GUTTER || event.offsetY < AXIS) return null;
  const pixel = (scene.to - scene.from) / (canvas.clientWidth - GUTTER);
  const time = scene.from + (event.offsetX - GUTTER) * pixel;
  for (const reach of [0, 3 * pixel]) {
    const index = firstAbove(row.end, time - reach);
    if (index < row.count && row.start[index] <= time + reach) return { row: number, index };
  }
  return null;
}

/**
 * The time and the row under the pointer. The axis stands for all rows, and gives -1.
 * @param {Timeline} timeline
 * @param {MouseEvent} event
 * @returns {[number, number]}
 */
function placeOf({ scene, canvas, rows }, event) {
  const share = Math.max(0, Math.min(1, (event.offsetX - GUTTER) / (canvas.clientWidth - GUTTER)));
  const y = event.offsetY - AXIS + scene.scroll;
  const below = scene.tops.findIndex((top) => top > y);
  const row = Math.min(below < 0 ? rows.length : Math.max(below, 1), rows.length) - 1;
  return [scene.from + share * (scene.to - scene.from), event.offsetY < AXIS ? -1 : row];
}

/**
 * The next event in a row, or the nearest in the next row.
 * @param {Scene} scene
 * @param {number} across
 * @param {number} down
 */
function neighbour(scene, across, down) {
  const { rows } = scene.data.timeline;
  const from = scene.selected;
  const row = Math.max(0, Math.min(rows.length - 1, from ? from.row + down : 0));
  const time = from ? Math.max(rows[from.row].start[from.index], scene.from) : scene.from;
  const index = from?.row === row ? from.index + across : firstAbove(rows[row].end, time);
  return { row, index: Math.max(0, Math.min(rows[row].count - 1, index)) };
}

/** @param {Timeline} timeline */
function keyActions(timeline) {
  const { scene, canvas } = timeline;
  /** @type {Record<string, () => void>} */
  const actions = {
    w: () => timeline.zoom(1 / 1.4),
    s: () => timeline.zoom(1.4),
    a: () => timeline.pan(-120, 0),
    d: () => timeline.pan(120, 0),
    f: () => (scene.region ? timeline.show(scene.region.from, scene.region.to) : timeline.fit(scene.selected)),
    c: () => timeline.criticalBox.click(),
    "/": () => timeline.searchBox.focus(),
    escape: () => timeline.select(null),
    pageup: () => timeline.pan(0, -0.8 * canvas.clientHeight),
    pagedown: () => timeline.pan(0, 0.8 * canvas.clientHeight),
    home: () => timeline.fit(null),
    arrowleft: () => timeline.reveal(neighbour(scene, -1, 0)),
    arrowright: () => timeline.reveal(neighbour(scene, 1, 0)),
    arrowup: () => timeline.reveal(neighbour(scene, 0, -1)),
    arrowdown: () => timeline.reveal(neighbour(scene, 0, 1)),
  };
  return actions;
}

/** @param {Timeline} timeline */
export function listenToTimeline(timeline) {
  const { canvas, scene } = timeline;
  const actions = keyActions(timeline);
  canvas.addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode === 0 ? 1 : 30));
      if (event.shiftKey) timeline.pan(0, down + across);
      else if (Math.abs(across) > Math.abs(down)) timeline.pan(across, 0);
      else if (event.offsetX < GUTTER) timeline.pan(0, down);
      else timeline.zoom(Math.exp(down / 400), (event.offsetX - GUTTER) / (canvas.clientWidth - GUTTER));
    },
    { passive: false },
  );

  /** @type {{ x: number, y: number, moved: number, corner: [number, number] | null } | null} */
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    const pans = event.shiftKey || event.button !== 0 || event.pointerType === "touch" || event.offsetX < GUTTER;
    drag = { x: event.clientX, y: event.clientY, moved: 0, corner: pans ? null : placeOf(timeline, event) };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (drag) {
      const [across, down] = [drag.x - event.clientX, drag.y - event.clientY];
      drag = { ...drag, x: event.clientX, y: event.clientY, moved: drag.moved + Math.hypot(across, down) };
      if (!drag.corner) timeline.pan(across, down);
      else if (drag.moved >= 4) timeline.stretchRegion(drag.corner, placeOf(timeline, event));
      return;
    }
    const under = eventAt(timeline, event);
    canvas.title = under ? scene.data.timeline.names[scene.data.timeline.rows[under.row].label[under.index]] : "";
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && drag.moved < 4) timeline.select(eventAt(timeline, event));
    else if (drag?.corner) timeline.showRegion();
    drag = null;
  });
  canvas.addEventListener("dblclick", () => timeline.fit(scene.selected));
}
