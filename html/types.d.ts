/** A row or document of one of the analyzer's JSON outputs. `tracegraph schema` lists their fields. */
// biome-ignore lint/suspicious/noExplicitAny: the schemas are their types.
type Fields = Record<string, any>;

type Child = Node | string | number | null | undefined | false | Child[];

interface Table {
  rows: Fields[];
  total: number;
  gaps: Fields[];
  query: string;
}

/** One column a field. Row 0 is the root, and a parent comes before its children. */
interface PathColumns {
  parent: number[];
  name: string[];
  count: number[];
  host: number[];
  self: number[];
  device: number[];
  critical: number[];
}

/** Events that do not overlap, by start. `style` is twice the index of the look, plus one on the critical path. */
interface EventRow {
  rank: number | null;
  track: string;
  count: number;
  start: Float64Array;
  end: Float64Array;
  label: Int32Array;
  detail: Int32Array;
  path: Int32Array;
  style: Uint8Array;
  launchRow: Int32Array;
  delay: Float64Array;
}

interface Step {
  name: string;
  phase: string;
  path: number;
  ns: number | null;
  inputs: number[];
}

/** What analyzer/render/viewer.cc writes. */
interface Data {
  packet: Fields;
  headline: string;
  context: string[];
  input: string;
  stamp: string | null;
  attributed: boolean;
  tables: Record<string, Table>;
  updates: Fields[];
  causes: Fields[];
  /** The path of each of the packet's findings, or -1. */
  places: number[];
  paths: PathColumns;
  curve: { rank: number; device: number | null; points: [number, number][] } | null;
  dataflow: { steps: Step[]; total: number; advice: string };
  comparison: Fields | null;
  timeline: {
    rows: EventRow[];
    names: string[];
    looks: string[];
    events: number;
    merged_below_ns: number;
    too_deep: number;
  };
}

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
  /** Each row's top, and then the height of all. One that is not drawn has that of the row before. */
  tops: number[];
  selected: EventRef | null;
  /** Whether each name matches the search, or null without one. */
  matches: Uint8Array | null;
  criticalOnly: boolean;
}

interface Column {
  field: string;
  title?: string;
  /** It takes the room that is left. */
  wide?: boolean;
  /** Draws a bar behind the figure. */
  bar?: boolean;
  cell?: (row: Fields) => Child;
}

interface TreeSource {
  roots: number[];
  children: (node: number) => number[];
  name: (node: number) => string;
  fields: (node: number) => Fields;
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
