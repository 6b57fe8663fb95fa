// Lines with their neighbours, as they stand now, by which the server finds them again later.
import type { Anchor, Quote } from "../api";
import { textOf } from "../diff/cursor";
import { request } from "../request";
import { bodyOf } from "./bodies";
import { fileByPath } from "./files";
import { state } from "./store";

/** As many as the server takes. */
const NEIGHBOURS = 3;

/** As far as the lines are in the page. */
export function quoteShown(anchor: Anchor): Quote | null {
  if (!anchor.lines) return null;
  const { start, end } = anchor.lines;
  const lines = textOf(anchor, anchor.lines);
  const before = textOf(anchor, { start: start - NEIGHBOURS, end: start - 1 });
  const after = textOf(anchor, { start: end + 1, end: end + NEIGHBOURS });
  return lines.length > 0 ? { before, lines, after } : null;
}

/** For lines that are not in the page, such as a rendered document's. Only the new side is served. */
export async function fetchQuote({ path, side, lines }: Anchor): Promise<Quote | null> {
  const file = fileByPath(path);
  if (!file || !lines || side === "old" || bodyOf(file)?.newLineCount == null) return null;
  const [first, last] = [Math.max(1, lines.start - NEIGHBOURS), lines.end + NEIGHBOURS];
  const texts = await request<string[]>(
    `api/lines?revision=${state.review.revision}&id=${file.id}&start=${first}&end=${last}`,
  );
  const [from, to] = [lines.start - first, lines.end - first + 1];
  if (texts.length < to) return null;
  return { before: texts.slice(0, from), lines: texts.slice(from, to), after: texts.slice(to) };
}

/** Whether the anchor's quote has each of its lines. */
export const coversLines = ({ lines, quote }: Anchor) => !!lines && quote?.lines.length === lines.end - lines.start + 1;
