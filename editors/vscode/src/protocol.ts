// What `turnctl lsp` offers beyond the standard. docs/editors.md describes it.
import { NotificationType0, RequestType } from "vscode-languageclient/node";

/** Names work. The server makes targets and reads them; the extension only hands them back. */
export interface Target {
  root: string;
  selection?: string;
}

export interface Item {
  id: string;
  label: string;
  description: string;
  tooltip: string;
  icon: string | null;
  color: number | null;
  uri: string | null;
  actions: string[];
  target: Target;
  children: Item[] | "ask" | null;
  /** For a session: its process and those above it, one of which may be a terminal's. */
  processes?: number[];
}

export interface FileMark {
  uri: string;
  badge: string;
  color: number | null;
  tooltip: string;
  target: Target;
}

export interface Group {
  id: string;
  label: string;
  target: Target;
  files: FileMark[];
}

export interface Folder {
  root: string;
  uri: string;
  recorded: boolean;
  watched: boolean;
  working: boolean;
  groups: Group[];
  pending: FileMark[];
}

export interface HunkMark {
  line: number;
  last: number;
  added: number[];
  removed: { line: number; count: number }[];
  target: Target;
}

export interface Marks {
  hunks: HunkMark[];
  kept: number[];
  target: Target | null;
}

/** One side of a diff: a file on disk, or a target whose text the server supplies. */
export interface Side {
  uri: string;
  target: Target | null;
}

export interface Comparison {
  title: string;
  files: { before: Side; after: Side }[];
}

export interface Place {
  uri: string;
  line: number;
}

export const changed = new NotificationType0("turnd/changed");
export const folders = new RequestType<object, Folder[], void>("turnd/folders");
export const tree = new RequestType<
  { view: string; parent: Target | null; uri: string | null },
  Item[],
  void
>("turnd/tree");
export const marks = new RequestType<{ uri: string }, Marks, void>("turnd/marks");
export const blame = new RequestType<{ uri: string }, BlameRun[], void>("turnd/blame");
export const nextHunk = new RequestType<{ start: Place | null; backwards: boolean }, Place | null, void>(
  "turnd/nextHunk",
);
export const compare = new RequestType<Target, Comparison, void>("turnd/compare");
export const content = new RequestType<Target, string, void>("turnd/content");

/** Neighbouring lines with one writer. */
export interface BlameRun {
  line: number;
  count: number;
  label: string;
  summary: string;
  color: number | null;
}

// The server asks these of the extension.
export const save = new RequestType<{ uris: string[] }, boolean, void>("turnd/save");
export const input = new RequestType<{ prompt: string; value: string }, string | null, void>("turnd/input");
