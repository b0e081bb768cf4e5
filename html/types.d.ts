// What the analyzer writes is declared in results.d.ts. Its shapes are named here and never copied, so that a change
// to a field fails the type check wherever the viewer uses it.

type Finding = ReportData["findings"][number];
type Gap = ReportData["gaps"][number];
type RunStep = RunData["steps"][number];
type Cause = ViewerData["causes"][number]["cause"];
type PathColumns = ViewerData["paths"];
type Comparison = NonNullable<RunData["comparison"]>;
type Contribution = Comparison["contributions"][number];
type Tables = ViewerData["tables"];
type TableRow<Name extends keyof Tables> = Tables[Name]["rows"][number];
type Table<Row> = Omit<Tables[keyof Tables], "rows"> & { rows: Row[] };
type TrackRow = ViewerData["timeline"]["rows"][number];

/** Events that do not overlap, by start. `style` is twice the index of the look, plus one on the critical path. */
interface EventRow extends TrackRow {
  start: Float64Array;
  end: Float64Array;
  label: Int32Array;
  detail: Int32Array;
  path: Int32Array;
  style: Uint8Array;
  launchRow: Int32Array;
  delay: Float64Array;
}

/** One embedded step and the run around it, as data.js unpacks them. */
interface Data extends ViewerData, RunData {
  /** The place of this step in `pages`. */
  page: number;
  packet: ReportData;
  timeline: Omit<ViewerData["timeline"], "rows"> & { rows: EventRow[] };
}

/** A gap, or anything else that is shown as one. */
type Notice = Pick<Gap, "message"> & { advice?: Gap["advice"] | null };

type Child = Node | string | number | null | undefined | false | Child[];

/** A tree of times, as one list for each field. */
type FlameTree = Pick<PathColumns, "parent" | "name">;

interface EventRef {
  row: number;
  index: number;
}

/** What the timeline shows. */
interface Scene {
  data: Data;
  from: number;
  to: number;
  scroll: number;
  /** Only the outer two rows of each track are drawn. */
  shallow: boolean;
  /** Rows grow to fill the window. */
  rowHeight: number;
  /** The dragged region: two times, and the first and last of its rows. */
  region: { from: number; to: number; top: number; bottom: number } | null;
  /** Each row's top, and then the height of all. One that is not drawn has that of the row before. */
  tops: number[];
  selected: EventRef | null;
  /** Whether each name matches the search, or null without one. */
  matches: Uint8Array | null;
  criticalOnly: boolean;
}

type FieldOf<Row> = keyof Row & string;

interface Column<Row> {
  field: FieldOf<Row>;
  title?: string;
  /** It takes the room that is left. */
  wide?: boolean;
  /** Draws a bar behind the figure. */
  bar?: boolean;
  cell?: (row: Row) => Child;
}

/** A field's name alone stands for its plain column. */
type Columns<Row> = readonly (FieldOf<Row> | Column<Row>)[];

interface TreeSource<Row> {
  roots: number[];
  children: (node: number) => number[];
  fields: (node: number) => Row;
  isOpen: (node: number, depth: number) => boolean;
  activate?: (node: number) => void;
}

interface LayoutGraph {
  setGraph(options: object): void;
  setNode(id: string, size: { width: number; height: number }): void;
  setEdge(from: string, to: string, label: object): void;
  graph(): { width: number; height: number };
  node(id: string): { x: number; y: number };
  edges(): object[];
  edge(edge: object): { points: { x: number; y: number }[] };
}

declare const dagre: { graphlib: { Graph: new () => LayoutGraph }; layout(graph: LayoutGraph): void };
