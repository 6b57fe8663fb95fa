// The syntax colours of rows, asked for once a file is drawn.
import { signal } from "@preact/signals";
import type { File, Row } from "../api";
import type { Body } from "../state/store";
import { highlight } from "../syntax/client";
import type { Span } from "../syntax/protocol";
import { runsOf } from "./parts";

/** The map is too large to copy, so it gets a new wrapper to tell its readers of a change. */
const known = signal({ spans: new WeakMap<Row, Span[]>() });
const asked = new WeakSet<Body>();

export const coloursOf = (row: Row) => known.value.spans.get(row);

export async function colour(file: File, body: Body) {
  if (asked.has(body) || file.content === "symlink" || file.content === "submodule") return;
  asked.add(body);
  // Each side is read as the program that it was. The new one comes last, and so colours shared lines.
  const blocks = runsOf(body).flatMap((rows) => [
    rows.some((row) => row.new === null) ? rows.filter((row) => row.old !== null) : [],
    rows.filter((row) => row.new !== null),
  ]);
  const texts = blocks.map((rows) => rows.map(({ text }) => text));
  const coloured = await highlight(file.path, texts);
  const { spans } = known.value;
  for (const [block, rows] of blocks.entries()) {
    for (const [index, row] of rows.entries()) spans.set(row, coloured[block]?.[index] ?? []);
  }
  known.value = { spans };
}
