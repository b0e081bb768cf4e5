// The strip above the timeline: all of the step at a glance, and the part of it that is shown.
import { firstAbove } from "./data.js";
import { h } from "./dom.js";
import { colouring, GUTTER } from "./trace_draw.js";

const OVERVIEW_LANE = 11;

/**
 * One lane for the critical path, one for the outer spans, and one for the first GPU.
 * @param {EventRow[]} rows
 */
function overviewLanes(rows) {
  const own = rows.filter((row) => row.rank !== null && row.rank === rows.find((each) => each.rank !== null)?.rank);
  const onGpu = own.filter((row) => row.kind === "stream");
  const onCpu = own.filter((row) => row.track === own[0].track && row.kind === "thread");
  // The outermost row is often the step itself, which shows nothing.
  const spans = onCpu.find((row) => row.count > 1) ?? onCpu[0];
  return [rows.filter((row) => row.rank === null), spans ? [spans] : [], onGpu].filter((lane) => lane.length > 0);
}

export class Overview {
  /** @param {import("./trace.js").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.lanes = overviewLanes(timeline.rows);
    this.canvas = h("canvas", { style: `height:${OVERVIEW_LANE * this.lanes.length}px` });
    this.window = h("div", { class: "window" });
    const strip = h("div", { class: "strip", title: "Drag to choose what is shown" }, this.canvas, this.window);
    this.element = h(
      "div",
      { class: "overview", style: `--gutter:${GUTTER}px` },
      h("span", { class: "note" }, "overview"),
      strip,
    );
    /** @param {PointerEvent} event */
    const timeAt = (event) =>
      ((event.clientX - strip.getBoundingClientRect().left) / strip.clientWidth) * timeline.extent;
    /** @type {PointerEvent | null} */
    let began = null;
    strip.addEventListener("pointerdown", (event) => {
      began = event;
      strip.setPointerCapture(event.pointerId);
      const half = (timeline.scene.to - timeline.scene.from) / 2;
      timeline.show(timeAt(event) - half, timeAt(event) + half);
    });
    strip.addEventListener("pointermove", (event) => {
      if (!began || Math.abs(event.clientX - began.clientX) < 4) return;
      const ends = [timeAt(began), timeAt(event)];
      timeline.show(Math.min(...ends), Math.max(...ends));
    });
    strip.addEventListener("pointerup", () => {
      began = null;
    });
  }

  /** Call when its size has changed. */
  draw() {
    const { canvas, timeline } = this;
    [canvas.width, canvas.height] = [
      Math.round(canvas.clientWidth * devicePixelRatio),
      OVERVIEW_LANE * this.lanes.length,
    ];
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const [style, colourOf] = [getComputedStyle(canvas), colouring(timeline.scene.data.timeline)];
    const pixel = timeline.extent / canvas.width;
    for (const [lane, rows] of this.lanes.entries()) {
      for (const row of rows) {
        for (let x = 0, i = 0; x < canvas.width; x++) {
          i = firstAbove(row.end, x * pixel, i);
          if (i === row.count || row.start[i] >= (x + 1) * pixel) continue;
          pen.fillStyle = style.getPropertyValue(`--${colourOf(row, i)}`);
          pen.fillRect(x, lane * OVERVIEW_LANE, 1, OVERVIEW_LANE - 1);
        }
      }
    }
  }

  follow() {
    const { scene, extent } = this.timeline;
    this.window.style.left = `${(100 * scene.from) / extent}%`;
    this.window.style.width = `${(100 * (scene.to - scene.from)) / extent}%`;
  }
}
