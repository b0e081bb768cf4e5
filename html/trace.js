// The timeline view: what is shown, what is selected, the search and the inspector.
import { classColour, className, legendItem } from "./bars.js";
import { pathText } from "./data.js";
import { h, note, whyMissing } from "./dom.js";
import { duration, figure } from "./format.js";
import { remember, stateOf } from "./state.js";
import { AXIS, GUTTER, launchOf, layOutRows, Painter, workOf } from "./trace_draw.js";
import { listenToTimeline } from "./trace_input.js";
import { Overview } from "./trace_overview.js";
import { regionTotals } from "./trace_region.js";

const KEYS =
  "Wheel or W S: zoom · drag: totals of a region · Shift and drag, or A D: pan · Shift and wheel: scroll · arrows: select · F: fit · /: search · C: critical path";

/**
 * @param {Data["timeline"]} timeline
 * @param {number} look
 */
function lookName({ looks, classes }, look) {
  if (look >= looks.length) return className(classes[look - looks.length]);
  return { call: "API call", kernel: "other kernels" }[String(looks[look])] ?? looks[look];
}

export class Timeline {
  /** @param {Data} data */
  constructor(data) {
    this.rows = data.timeline.rows;
    this.extent = this.rows.reduce((most, row) => Math.max(most, row.end[row.count - 1]), 1);
    const shallow = stateOf("shallow") ? stateOf("shallow") === "1" : data.packet.provenance.processes > 2;
    /** @type {Scene} */
    this.scene = {
      data,
      from: 0,
      to: this.extent,
      scroll: 0,
      shallow,
      rowHeight: 0,
      tops: [],
      region: null,
      selected: null,
      matches: null,
      criticalOnly: stateOf("critical") === "1",
    };
    /** @type {EventRef[]} */
    this.launched = [];
    this.frame = 0;
    this.saving = 0;
    this.canvas = h("canvas", {
      class: "timeline",
      tabindex: 0,
      role: "application",
      "aria-label": `Timeline. ${KEYS}`,
    });
    this.inspector = h("div", { class: "inspector", "aria-live": "polite" });
    this.found = h("span", { class: "note" });
    /** @type {HTMLInputElement} */
    this.searchBox = h("input", {
      type: "search",
      placeholder: "Search names; Enter finds the next",
      "aria-label": "Search",
      value: stateOf("search"),
      input: () => this.search(),
      keydown: (/** @type {KeyboardEvent} */ event) => {
        if (event.key === "Enter") this.findNext();
        if (event.key === "Escape") this.canvas.focus();
      },
    });
    this.criticalBox = h("input", {
      type: "checkbox",
      checked: this.scene.criticalOnly,
      change: () => {
        this.scene.criticalOnly = !this.scene.criticalOnly;
        this.changed();
      },
    });
    this.shallowBox = h("input", {
      type: "checkbox",
      checked: shallow,
      change: () => {
        this.scene.shallow = !this.scene.shallow;
        layOutRows(this.scene, this.canvas.clientHeight);
        remember({ shallow: Number(this.scene.shallow) });
        this.pan(0, 0);
      },
    });
    this.overview = new Overview(this);
    listenToTimeline(this);
  }

  /** Once the canvas has its size, goes where the fragment says. */
  start() {
    layOutRows(this.scene, this.canvas.clientHeight);
    const [row, index] = stateOf("selected")
      .split(".")
      .map((part) => Number.parseInt(part, 10));
    const [from, to, path] = ["from", "to", "path"].map((name) => Number.parseFloat(stateOf(name)));
    if (from < to) this.show(from, to);
    this.search();
    this.select(null);
    const place = path > 0 ? this.longestAt(path) : index >= 0 && index < this.rows[row]?.count ? { row, index } : null;
    if (place) path > 0 ? this.reveal(place) : this.select(place);
    if (place) this.scrollTo(place.row);
    new ResizeObserver(() => {
      // The totals of a region take room from the canvas, and must not move the rows under it.
      if (!this.scene.region) layOutRows(this.scene, this.canvas.clientHeight);
      this.overview.draw();
      this.pan(0, 0);
    }).observe(this.canvas);
    this.canvas.focus();
  }

  changed() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (!this.canvas.isConnected) return;
      new Painter(this.canvas, this.scene, this.launched).draw();
      this.overview.follow();
      this.canvas.dataset.drawn = "";
    });
    // Browsers limit how often the address may change.
    clearTimeout(this.saving);
    this.saving = setTimeout(() => {
      const { from, to, selected, criticalOnly } = this.scene;
      if (!this.canvas.isConnected) return;
      remember({
        from: Math.round(from),
        to: Math.round(to),
        selected: selected ? `${selected.row}.${selected.index}` : "",
        critical: criticalOnly ? 1 : "",
        search: this.searchBox.value,
        path: "",
      });
    }, 150);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const length = Math.min(Math.max(to - from, 100), this.extent);
    this.scene.from = Math.max(0, Math.min(from, this.extent - length));
    this.scene.to = this.scene.from + length;
    this.changed();
  }

  /**
   * @param {number} across Pixels.
   * @param {number} down
   */
  pan(across, down) {
    const { from, to, scroll, tops } = this.scene;
    const shift = (across * (to - from)) / Math.max(this.canvas.clientWidth - GUTTER, 1);
    this.scene.scroll = Math.max(0, Math.min(scroll + down, tops[this.rows.length] - this.canvas.clientHeight + AXIS));
    this.show(from + shift, to + shift);
  }

  /**
   * @param {number} factor
   * @param {number} around A share of the width, which stays where it is.
   */
  zoom(factor, around = 0.5) {
    const { from, to } = this.scene;
    const [anchor, length] = [from + around * (to - from), Math.max((to - from) * factor, 100)];
    this.show(anchor - around * length, anchor + (1 - around) * length);
  }

  /** @param {EventRef | null} event Null for everything. */
  fit(event) {
    if (!event) return this.show(0, this.extent);
    const [start, end] = [this.rows[event.row].start[event.index], this.rows[event.row].end[event.index]];
    this.show(start - (end - start) / 4, end + (end - start) / 4);
  }

  /** @param {number} row */
  scrollTo(row) {
    if (this.scene.tops[row] === this.scene.tops[row - 1]) this.shallowBox.click();
    const top = this.scene.tops[row] - this.scene.scroll;
    if (top < 0 || top + this.scene.rowHeight > this.canvas.clientHeight - AXIS)
      this.pan(0, top - this.canvas.clientHeight / 4);
  }

  /**
   * Selects it, and moves no more than it takes to see it.
   * @param {EventRef} event
   */
  reveal(event) {
    const [start, end] = [this.rows[event.row].start[event.index], this.rows[event.row].end[event.index]];
    const { from, to } = this.scene;
    const length = Math.min(to - from, 200 * Math.max(end - start, 100));
    if (length < to - from || end < from || start > to)
      this.show((start + end - length) / 2, (start + end + length) / 2);
    this.scrollTo(event.row);
    this.select(event);
  }

  /**
   * Of a rank's own events, those on the critical path first.
   * @param {number} path
   */
  longestAt(path) {
    let [best, most] = [/** @type {EventRef | null} */ (null), -1];
    for (const [row, own] of this.rows.entries()) {
      if (own.rank === null) continue;
      for (let index = own.path.indexOf(path); index >= 0; index = own.path.indexOf(path, index + 1)) {
        const weight = own.end[index] - own.start[index] + (own.style[index] & 1) * this.extent;
        if (weight > most) [best, most] = [{ row, index }, weight];
      }
    }
    return best;
  }

  search() {
    const text = this.searchBox.value.toLowerCase();
    const matches = text
      ? Uint8Array.from(this.scene.data.timeline.names, (name) => Number(name.toLowerCase().includes(text)))
      : null;
    let count = 0;
    for (const row of this.rows)
      if (matches && row.rank !== null) for (const label of row.label) count += matches[label];
    this.found.textContent = matches ? `${figure("", count)} found` : "";
    this.scene.matches = matches;
    this.changed();
  }

  /** In order of time, and round again. */
  findNext() {
    const { matches, selected } = this.scene;
    const after = selected ? this.rows[selected.row].start[selected.index] : -1;
    let [best, soonest] = [/** @type {EventRef | null} */ (null), Infinity];
    for (const [row, own] of this.rows.entries()) {
      for (let index = 0; matches && own.rank !== null && index < own.count; index++) {
        const wait = own.start[index] + (own.start[index] <= after ? this.extent + 1 : 0);
        if (matches[own.label[index]] && wait < soonest) [best, soonest] = [{ row, index }, wait];
      }
    }
    if (best) this.reveal(best);
  }

  /**
   * @param {[number, number]} first A time and a row.
   * @param {[number, number]} last
   */
  stretchRegion([time, row], [otherTime, otherRow]) {
    const [top, bottom] = row < 0 ? [0, this.rows.length - 1] : [row, Math.max(otherRow, 0)].sort((a, b) => a - b);
    this.scene.region = { from: Math.min(time, otherTime), to: Math.max(time, otherTime), top, bottom };
    this.scene.selected = null;
    this.launched = [];
    this.changed();
  }

  showRegion() {
    const { region } = this.scene;
    if (!region || region.to <= region.from) return this.select(null);
    this.inspector.classList.add("totals");
    this.inspector.replaceChildren(...regionTotals(this.scene, region));
  }

  /** @param {EventRef | null} event */
  select(event) {
    this.scene.region = null;
    this.inspector.classList.remove("totals");
    this.scene.selected = event;
    const launch = event && launchOf(this.rows, event);
    this.launched = event ? (launch ? [event] : workOf(this.rows, event)) : [];
    this.inspector.replaceChildren(...(event ? this.describe(event, launch ?? this.launched[0]) : [note(KEYS)]));
    this.changed();
  }

  /**
   * @param {EventRef} event
   * @param {EventRef | undefined} linked Its launch, or its work.
   */
  describe({ row, index }, linked) {
    const { names } = this.scene.data.timeline;
    const own = this.rows[row];
    const isWork = own.launchRow[index] >= 0;
    const facts = [
      h("b", {}, duration(own.end[index] - own.start[index])),
      `at ${duration(own.start[index])}`,
      own.rank === null
        ? own.track
        : `${lookName(this.scene.data.timeline, own.style[index] >> 1)} on rank ${own.rank}, ${own.track.replace(" idle, waits for", "")}`,
      own.rank !== null && own.style[index] & 1 ? "on the critical path" : "",
      isWork && `${duration(own.delay[index])} after its launch began`,
      linked &&
        h(
          "button",
          { class: "link", click: () => this.reveal(linked) },
          isWork ? "go to its launch" : "go to its work",
        ),
    ];
    const [path, detail] = [pathText(this.scene.data.paths, own.path[index]), names[own.detail[index]]];
    return [
      h("h2", {}, names[own.label[index]] || "Short events, merged"),
      h(
        "p",
        { class: "facts" },
        facts.filter(Boolean).map((fact) => h("span", {}, fact)),
      ),
      note(path && `in ${path}`, path && detail && " · ", detail),
    ];
  }
}

/** @param {Data} data */
export function traceView(data) {
  const { rows, looks, merged_below_ns: merged, too_deep: tooDeep, events } = data.timeline;
  if (rows.length === 0)
    return h(
      "div",
      { class: "page" },
      whyMissing(data, ["no_timeline", "no_spans"], { message: "the step has no events" }),
    );
  const timeline = new Timeline(data);
  /** @type {Set<number>} */
  const used = new Set();
  for (const row of rows) for (let i = 0; i < row.count; i++) used.add(row.style[i] >> 1);
  const limits = [
    merged > 0 &&
      `Of ${figure("", events)} events, neighbours shorter than ${duration(merged)} are merged; choose fewer steps to see them.`,
    merged === 0 &&
      used.has(looks.indexOf("merged")) &&
      "Short stretches of the critical path and of idle time are merged.",
    tooDeep > 0 && `${figure("", tooDeep)} events are nested too deeply to be drawn.`,
  ].filter(Boolean);
  const colours = [...looks, ...data.timeline.classes.map(classColour)];
  // Spans have no key, since each name has a colour of its own.
  const keys = new Map(
    [...used]
      .filter((look) => look > 0)
      .sort((a, b) => a - b)
      .map((look) => [lookName(data.timeline, look), colours[look]]),
  );
  queueMicrotask(() => timeline.start());
  return h(
    "div",
    { class: "trace" },
    h(
      "div",
      { class: "toolbar" },
      timeline.searchBox,
      timeline.found,
      data.causes.length > 0 && h("label", {}, timeline.criticalBox, " Critical path"),
      h("label", {}, timeline.shallowBox, " Outer spans only"),
      h(
        "div",
        { class: "legend" },
        [...keys].map(([name, colour]) => legendItem(colour, name)),
      ),
    ),
    limits.length > 0 && h("p", { class: "banner" }, limits.join(" ")),
    timeline.overview.element,
    h("div", { class: "stage" }, timeline.canvas),
    timeline.inspector,
  );
}
