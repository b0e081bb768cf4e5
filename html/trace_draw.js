// Draws the timeline. A row costs a few steps a pixel, however many events it has.
import { classColour } from "./bars.js";
import { firstAbove } from "./data.js";
import { duration, nameColour, roundStep, shortened, tickText } from "./format.js";

export const GUTTER = 168;
export const AXIS = 26;
const LOWEST_ROW = 18;
const HIGHEST_ROW = 44;
const RANK_HEAD = 24;
const MOST_ARROWS = 40;
const FONT = "11px system-ui, sans-serif";

/** @param {EventRow[]} rows */
function hasRanks(rows) {
  return new Set(rows.map((row) => row.rank).filter((rank) => rank !== null)).size > 1;
}

/**
 * @param {EventRow[]} rows
 * @param {boolean} shallow
 * @param {number} height Of a row.
 */
function rowTops(rows, shallow, height) {
  const several = hasRanks(rows);
  let top = 0;
  const tops = rows.map((row, i) => {
    if (shallow && rows[i - 2]?.track === row.track && rows[i - 2].rank === row.rank) return top - height;
    const newRank = i > 0 ? rows[i - 1].rank !== row.rank : row.rank !== null;
    top += newRank && several ? RANK_HEAD + 8 : newRank || rows[i - 1]?.track !== row.track ? 6 : 0;
    top += height;
    return top - height;
  });
  return [...tops, top + 6];
}

/**
 * Makes the rows as high as the room allows.
 * @param {Scene} scene
 * @param {number} room
 */
export function layOutRows(scene, room) {
  const { rows } = scene.data.timeline;
  const [gaps, withOne] = [0, 1].map((height) => rowTops(rows, scene.shallow, height)[rows.length]);
  scene.rowHeight = Math.max(LOWEST_ROW, Math.min(HIGHEST_ROW, Math.floor((room - AXIS - gaps) / (withOne - gaps))));
  scene.tops = rowTops(rows, scene.shallow, scene.rowHeight);
}

/** @type {WeakMap<object, string[]>} */
const coloursOfNames = new WeakMap();

/**
 * Returns a function that names an event's colour: a span's goes by its name, and a kernel's by its class.
 * @param {Data["timeline"]} timeline
 */
export function colouring(timeline) {
  const looks = [...timeline.looks, ...timeline.classes.map(classColour)];
  const names = coloursOfNames.get(timeline) ?? timeline.names.map(nameColour);
  coloursOfNames.set(timeline, names);
  return (/** @type {EventRow} */ row, /** @type {number} */ index) =>
    row.style[index] < 2 ? names[row.label[index]] : looks[row.style[index] >> 1];
}

/**
 * The call that launched an event, if it was recorded.
 * @param {EventRow[]} rows
 * @param {EventRef} event
 * @returns {EventRef | null}
 */
export function launchOf(rows, { row, index }) {
  const own = rows[row];
  if (own.launchRow[index] < 0) return null;
  const found = firstAbove(rows[own.launchRow[index]].start, own.start[index] - own.delay[index]) - 1;
  return found < 0 ? null : { row: own.launchRow[index], index: found };
}

/**
 * The work that a call launched.
 * @param {EventRow[]} rows
 * @param {EventRef} call
 */
export function workOf(rows, call) {
  const time = rows[call.row].start[call.index];
  /** @type {EventRef[]} */
  const found = [];
  for (const [row, own] of rows.entries()) {
    if (own.rank !== rows[call.row].rank || own.kind !== "stream") continue;
    for (let index = 0; index < own.count && found.length < MOST_ARROWS; index++) {
      if (own.launchRow[index] === call.row && own.start[index] - own.delay[index] === time) found.push({ row, index });
    }
  }
  return found;
}

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Scene} scene
   * @param {EventRef[]} launched Work whose arrows are always drawn.
   */
  constructor(canvas, scene, launched) {
    const ratio = devicePixelRatio;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    const [width, height] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    if (canvas.width !== width || canvas.height !== height) [canvas.width, canvas.height] = [width, height];
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.scene = scene;
    this.rows = scene.data.timeline.rows;
    this.scale = (this.width - GUTTER) / (scene.to - scene.from);
    const style = getComputedStyle(canvas);
    /** @type {Record<string, string>} */
    const known = {};
    /** @param {string} name */
    this.colour = (name) => {
      known[name] ??= style.getPropertyValue(`--${name}`);
      return known[name];
    };
    this.colourOf = colouring(scene.data.timeline);
    this.ink = this.colour("on-fill");
    this.launched = launched;
    /** @type {EventRef[]} */
    this.visibleWork = [];
  }

  /** @param {number} time */
  x(time) {
    return GUTTER + (time - this.scene.from) * this.scale;
  }

  /** @param {number} row */
  y(row) {
    return AXIS + this.scene.tops[row] - this.scene.scroll;
  }

  /**
   * @param {string} colour
   * @param {[number, number, number, number]} box
   */
  box(colour, ...box) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(...box);
  }

  draw() {
    const { pen, scene } = this;
    pen.font = FONT;
    pen.textBaseline = "middle";
    this.box("card", 0, 0, this.width, this.height);
    const step = roundStep(110 / this.scale);
    const ticks = [];
    for (let time = Math.max(0, Math.ceil(scene.from / step)) * step; time < scene.to; time += step) ticks.push(time);
    for (const time of ticks) this.box("faint", Math.round(this.x(time)), AXIS, 1, this.height);
    const visible = [...this.rows.keys()].filter(
      (row) => scene.tops[row] !== scene.tops[row - 1] && this.y(row) > 0 && this.y(row) < this.height + RANK_HEAD,
    );
    for (const row of visible) this.drawRow(row);
    for (const row of visible) this.drawSlack(row);
    this.drawArrows();
    this.drawRegion();
    this.box("card", 0, 0, GUTTER, this.height);
    const several = hasRanks(this.rows);
    for (const row of visible) this.drawName(row, several);
    this.box("card", 0, 0, this.width, AXIS);
    this.box("line", 0, AXIS - 1, this.width, 1);
    pen.fillStyle = this.colour("muted");
    for (const time of ticks)
      if (this.x(time) < this.width - 70) pen.fillText(tickText(time, step, scene.to), this.x(time) + 3, AXIS / 2);
    const [room, all] = [this.height - AXIS, scene.tops[this.rows.length]];
    if (all > room) this.box("muted", this.width - 4, AXIS + (scene.scroll / all) * room, 3, (room * room) / all);
  }

  /** @param {number} number */
  drawRow(number) {
    const { pen, scene } = this;
    const row = this.rows[number];
    const y = this.y(number);
    // Events under a pixel wide become runs of one colour.
    let run = { from: 0, to: 0, look: "", dim: false };
    const flush = () => {
      if (!run.look) return;
      pen.globalAlpha = run.dim ? 0.2 : 1;
      pen.fillStyle = this.colour(run.look);
      pen.fillRect(run.from, y, run.to - run.from, this.scene.rowHeight - 1);
      run.look = "";
    };
    for (let i = firstAbove(row.end, scene.from); i < row.count && row.start[i] < scene.to; ) {
      const from = Math.max(GUTTER, Math.floor(this.x(row.start[i])));
      const to = Math.max(from + 1, Math.min(this.width, Math.floor(this.x(row.end[i]))));
      const look = this.colourOf(row, i);
      const dim =
        (scene.criticalOnly && !(row.style[i] & 1)) || (scene.matches !== null && !scene.matches[row.label[i]]);
      if (
        to - from < 4 &&
        from <= run.to &&
        run.look &&
        dim === run.dim &&
        (look === run.look || run.to - run.from < 3)
      ) {
        run.to = to;
      } else {
        flush();
        run = { from, to: to - from < 4 ? to : to - 1, look, dim };
      }
      if (to - from >= 4) flush();
      if (to - from > 28) this.drawLabel(scene.data.timeline.names[row.label[i]] || "merged", from, to, y, dim);
      if (row.launchRow[i] >= 0 && this.visibleWork.length <= MOST_ARROWS)
        this.visibleWork.push({ row: number, index: i });
      i = to - from < 2 ? firstAbove(row.end, scene.from + (to + 1 - GUTTER) / this.scale, i + 1) : i + 1;
    }
    flush();
    pen.globalAlpha = 1;
    if (scene.selected?.row !== number) return;
    const from = Math.max(GUTTER - 2, this.x(row.start[scene.selected.index]));
    const to = Math.min(this.width + 2, this.x(row.end[scene.selected.index]));
    pen.strokeStyle = this.colour("ink");
    pen.lineWidth = 2;
    if (to >= from) pen.strokeRect(from, y - 1, Math.max(to - from, 2), this.scene.rowHeight + 1);
  }

  /**
   * @param {string} text
   * @param {number} from
   * @param {number} to
   * @param {number} y
   * @param {boolean} dim
   */
  drawLabel(text, from, to, y, dim) {
    this.pen.globalAlpha = 1;
    this.pen.fillStyle = dim ? this.colour("muted") : this.ink;
    this.fit(text, from + 4, y + this.scene.rowHeight / 2, to - from - 8);
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} room
   */
  fit(text, x, y, room) {
    const width = this.pen.measureText(text).width;
    const length = Math.floor((text.length * room) / width) - 1;
    if (width <= room) this.pen.fillText(text, x, y);
    else if (length >= 4)
      this.pen.fillText(length < 16 ? `${text.slice(0, length - 1)}…` : shortened(text, length), x, y, room);
  }

  /** @param {number | null} rank */
  clockOf(rank) {
    return this.scene.data.tables.clocks.rows.find((row) => row.rank === rank && row.device === null);
  }

  /**
   * Where each collective of this rank may truly begin, against the first rank's clock.
   * @param {number} number
   */
  drawSlack(number) {
    const row = this.rows[number];
    const clock = row.kind === "collectives" ? this.clockOf(row.rank) : undefined;
    if (!clock || clock.slack_ns === null || clock.slack_ns * this.scale < 4) return;
    const { low_ns: least, high_ns: most, estimate_ns: estimate } = clock;
    if (least === null || most === null || estimate === null) return;
    const y = this.y(number) + this.scene.rowHeight;
    const first = firstAbove(row.end, this.scene.from);
    let free = -Infinity; // Whiskers that overlap would read as one.
    for (let i = first; i < Math.min(row.count, first + 400) && row.start[i] < this.scene.to; i++) {
      if (i > 0 && row.end[i - 1] === row.start[i]) continue;
      const [low, high] = [least, most].map((bound) => this.x(row.start[i] + bound - estimate));
      if (low < free) continue;
      free = high + 6;
      this.box("ink", low, y + 1, high - low, 1);
      for (const end of [low, high]) this.box("ink", end, y - 1, 1, 5);
    }
  }

  drawRegion() {
    const { region, rowHeight } = this.scene;
    if (!region) return;
    const [x, y] = [this.x(region.from), this.y(region.top)];
    const [width, height] = [this.x(region.to) - x, this.y(region.bottom) + rowHeight - y];
    this.pen.globalAlpha = 0.16;
    this.box("accent", x, y, width, height);
    this.pen.globalAlpha = 1;
    this.pen.strokeStyle = this.colour("accent");
    this.pen.strokeRect(x, y, width, height);
  }

  drawArrows() {
    const { pen } = this;
    pen.strokeStyle = pen.fillStyle = this.colour("ink");
    for (const [alpha, list] of /** @type {const} */ ([
      [0.25, this.visibleWork.length > MOST_ARROWS ? [] : this.visibleWork],
      [1, this.launched],
    ])) {
      pen.globalAlpha = alpha;
      pen.lineWidth = 1.2;
      for (const { row, index } of list) {
        const own = this.rows[row];
        const [x0, y0] = [
          this.x(own.start[index] - own.delay[index]),
          this.y(own.launchRow[index]) + this.scene.rowHeight - 1,
        ];
        const [x1, y1] = [this.x(own.start[index]), this.y(row)];
        pen.stroke(new Path2D(`M${x0} ${y0}C${x0} ${y0 + 16} ${x1} ${y1 - 20} ${x1} ${y1 - 4}`));
        pen.fill(new Path2D(`M${x1} ${y1}l-3.5 -6h7z`));
      }
    }
    pen.globalAlpha = 1;
  }

  /**
   * @param {number} number
   * @param {boolean} several
   */
  drawName(number, several) {
    const { pen } = this;
    const [row, before, y] = [this.rows[number], this.rows[number - 1], this.y(number)];
    if (several && row.rank !== null && before?.rank !== row.rank) {
      const clock = this.clockOf(row.rank);
      const slack =
        clock?.slack_ns === null
          ? "its place is an estimate, with no bound"
          : `clock slack ${duration(clock?.slack_ns ?? 0)}: a whisker shows where a collective may truly begin`;
      this.box("faint", 0, y - RANK_HEAD, this.width, RANK_HEAD - 4);
      pen.fillStyle = this.colour("ink");
      pen.font = `bold ${FONT}`;
      pen.fillText(`rank ${row.rank}`, 10, y - 14);
      pen.font = FONT;
      pen.fillStyle = this.colour("muted");
      pen.fillText(clock ? slack : "the reference clock", GUTTER + 4, y - 14);
    }
    if (before?.track === row.track && before.rank === row.rank) return;
    pen.fillStyle = this.colour("ink");
    this.fit(row.track, 10, y + this.scene.rowHeight / 2, GUTTER - 18);
  }
}
