// The server's HTML, made fit for this page. Marks are CSS highlights, so the text's nodes stay as they came.
import type { Placed } from "../api";
import { literal } from "../state/search";
import { highlight } from "../syntax/client";
import { KINDS } from "../syntax/protocol";
import { article, topOfView } from "./selection";
import { lineOf, locate, rangesIn, spansIn } from "./source";

export function parse(html: string) {
  const root = Object.assign(document.createElement("div"), { className: "markdown", innerHTML: html });
  for (const box of root.querySelectorAll("input")) box.ariaLabel = box.checked ? "Done" : "To do";
  return root;
}

export const goToHeading = (id: string) => document.getElementById(id)?.scrollIntoView();

export function headingAtTop() {
  const headings = [...(article()?.querySelectorAll<HTMLElement>(":is(h1, h2, h3, h4, h5, h6)[id]") ?? [])];
  const top = topOfView() + 32;
  return (headings.findLast((heading) => heading.getBoundingClientRect().top <= top) ?? headings[0])?.id ?? null;
}

function setHighlight(name: string, ranges: Range[]) {
  if (!("highlights" in CSS)) return;
  const marks = new Highlight();
  for (const range of ranges) marks.add(range);
  CSS.highlights.set(name, marks);
}

export function markComments(spans: HTMLElement[], comments: Placed[]) {
  const nameOf = ({ round, comment }: Placed) =>
    round !== null ? "earlier" : comment.replacement === null ? "commented" : "struck";
  for (const name of ["earlier", "commented", "struck"]) {
    const ranges = comments.flatMap((placed) =>
      placed.lines && nameOf(placed) === name
        ? locate(spans, placed.lines, placed.comment.anchor?.selection ?? null)
        : [],
    );
    setHighlight(name, ranges);
  }
}

/** The nearest piece of text to a source line, which may itself be blank or all markup. */
export const spanAt = (spans: HTMLElement[], line: number) =>
  spans.find((span) => lineOf(span) >= line) ?? spans.at(-1);

/** Marks `query` everywhere, and more strongly on the line of the current match. */
export function markMatches(spans: HTMLElement[], query: string, line: number | null) {
  const rangesOf = (span: HTMLElement) =>
    [...span.textContent.matchAll(literal(query))].flatMap(({ index, 0: text }) =>
      rangesIn([span], index, index + text.length),
    );
  const searched = query ? spans : [];
  setHighlight("found", searched.flatMap(rangesOf));
  setHighlight("current", searched.filter((span) => lineOf(span) === line).flatMap(rangesOf));
}

export async function colourCode(root: HTMLElement) {
  const fences = [...root.querySelectorAll("pre > code[class*=language-]")].map(async (code) => {
    const lines = new Map<number, HTMLElement[]>();
    for (const span of spansIn(code)) lines.set(lineOf(span), [...(lines.get(lineOf(span)) ?? []), span]);
    const texts = [...lines.values()].map((spans) => spans.map((span) => span.textContent.replace("\n", "")).join(""));
    const [coloured] = await highlight(/language-(\S*)/.exec(code.className)?.[1] ?? "", [texts]);
    return [...lines.values()].flatMap((spans, index) =>
      (coloured?.[index] ?? []).map(([start, end, kind]) => ({ kind, ranges: rangesIn(spans, start, end) })),
    );
  });
  const tokens = (await Promise.all(fences)).flat();
  if (!root.isConnected) return;
  for (const name of KINDS) {
    const ranges = tokens.flatMap(({ kind, ranges }) => (kind === name ? ranges : []));
    setHighlight(name, ranges);
  }
}
