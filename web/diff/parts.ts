// A file's body as runs of consecutive lines, and the gaps between them.
import type { Lines, Row } from "../api";
import type { Body } from "../state/store";

/** Unchanged lines that are not shown, by their new numbers. Their old numbers are `shift` more. */
export type Gap = Lines & { shift: number; edge: "top" | "bottom" | null };
export type Part = Row[] | Gap;

const cache = new WeakMap<Body, Part[]>();

export function partsOf(body: Body): Part[] {
  const parts = cache.get(body) ?? divide(body);
  cache.set(body, parts);
  return parts;
}

function divide({ hunks, context, newLineCount }: Body): Part[] {
  const parts: Part[] = [];
  let next = 1;
  let shift = 0;

  const addRow = (row: Row) => {
    const last = parts.at(-1);
    if (Array.isArray(last)) last.push(row);
    else parts.push([row]);
  };
  const addUnchangedUpTo = (end: number) => {
    const known = [...context].filter(([line]) => line >= next && line <= end).sort(([a], [b]) => a - b);
    for (const [line, row] of [...known, [end + 1, null] as const]) {
      const edge = next === 1 ? "top" : line - 1 === newLineCount ? "bottom" : null;
      if (line > next) parts.push({ start: next, end: line - 1, shift, edge });
      if (row) addRow(row);
      next = row ? line + 1 : Math.max(next, line);
    }
  };

  for (const { rows } of hunks) {
    const [first] = rows;
    if (first) addUnchangedUpTo((first.new ?? (first.old ?? 1) - shift) - 1);
    for (const row of rows) {
      addRow(row);
      if (row.new !== null) next = row.new + 1;
      if (row.old !== null && row.new !== null) shift = row.old - row.new;
      else shift += row.new === null ? 1 : -1;
    }
  }
  if (newLineCount !== null) addUnchangedUpTo(newLineCount);
  return parts;
}

export const runsOf = (body: Body) => partsOf(body).filter((part) => Array.isArray(part));

export const gapsOf = (body: Body) => partsOf(body).flatMap((part) => (Array.isArray(part) ? [] : part));

/** `lines` and a few more on each side, as far as they are in `gap`. */
export const around = ({ start, end }: Lines, gap: Gap): Lines => ({
  start: Math.max(gap.start, start - 2),
  end: Math.min(gap.end, end + 2),
});

/** Side by side: each deleted line beside the added line that took its place. */
export function pairUp(rows: Row[]): [Row | null, Row | null][] {
  const pairs: [Row | null, Row | null][] = [];
  let unpaired = 0;
  for (const row of rows) {
    const waiting = pairs[unpaired];
    if (row.new === null) {
      pairs.push([row, null]);
    } else if (row.old === null && waiting) {
      waiting[1] = row;
      unpaired++;
    } else {
      unpaired = pairs.push([row.old === null ? null : row, row]);
    }
  }
  return pairs;
}
