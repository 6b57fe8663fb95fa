// Between rendered text and source lines. The server wraps each piece of text in a span that names its line.
import type { Lines, Selection } from "../api";

const BLOCKS = "p, li, h1, h2, h3, h4, h5, h6, pre, tr, dt, dd";

export const lineOf = (span: HTMLElement) => Number(span.dataset.line);
export const spansIn = (root: ParentNode) => [...root.querySelectorAll<HTMLElement>("span[data-line]")];

/** What the keyboard steps over: a paragraph, an item, a table's row, or one line of code. */
export function blockOf(span: HTMLElement) {
  const block = span.closest(BLOCKS);
  return block?.matches("pre") ? span : block;
}

/** The range over `spans`, from the start of the first to the end of the last. */
export function rangeOver(spans: HTMLElement[]) {
  const [first, last] = [spans[0], spans.at(-1)];
  if (!first || !last) return null;
  const range = new Range();
  range.setStart(first, 0);
  range.setEnd(last, last.childNodes.length);
  return range;
}

/** The part of a span's text that is inside `range`, and how much of it comes before. */
function clip(span: HTMLElement, range: Range) {
  const part = new Range();
  part.selectNodeContents(span);
  if (span.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
  const upToEnd = part.toString().length;
  if (span.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
  const text = part.toString();
  return { span, text, skipped: upToEnd - text.length };
}

export function describeRange(root: HTMLElement, range: Range): { lines: Lines; selection: Selection } | null {
  const spans = spansIn(root);
  const pieces = spans.filter((span) => range.intersectsNode(span)).map((span) => clip(span, range));
  const hasText = ({ text }: { text: string }) => text.trim() !== "";
  const chosen = pieces.slice(pieces.findIndex(hasText), pieces.findLastIndex(hasText) + 1);
  const [first] = chosen;
  if (!first) return null;

  let text = "";
  for (const [index, piece] of chosen.entries()) {
    const previous = chosen[index - 1]?.span ?? piece.span;
    if (lineOf(previous) !== lineOf(piece.span)) text = `${text.trimEnd()}\n`;
    else if (previous.closest("td, th") !== piece.span.closest("td, th")) text += " ";
    text += piece.text;
  }
  const numbers = chosen.map(({ span }) => lineOf(span)).sort((a, b) => a - b);
  const before = spans.slice(0, spans.indexOf(first.span)).filter((span) => lineOf(span) === lineOf(first.span));
  const offset = before.reduce((sum, span) => sum + span.textContent.length, first.skipped);
  return {
    lines: { start: numbers[0] ?? 1, end: numbers.at(-1) ?? 1 },
    selection: { text: text.trim(), offset: offset + text.length - text.trimStart().length },
  };
}

/**
 * The selection's text on `lines`, whitespace aside and nearest to where it was; or all of the lines.
 * One range for each span, so that comments drawn between them are left out.
 */
export function locate(spans: HTMLElement[], lines: Lines, selection: Selection | null): Range[] {
  const onLines = spans.filter((span) => lineOf(span) >= lines.start && lineOf(span) <= lines.end);
  const whole = onLines.map((span) => span.textContent).join("");
  let [start, end] = [0, whole.length];
  if (selection) {
    const solid = [...whole.matchAll(/\S/g)].map(({ index }) => index);
    const [haystack, needle] = [whole.replace(/\s/g, ""), selection.text.replace(/\s/g, "")];
    let nearest = Number.POSITIVE_INFINITY;
    for (let at = haystack.indexOf(needle); needle && at >= 0; at = haystack.indexOf(needle, at + 1)) {
      const [from = 0, last = 0] = [solid[at], solid[at + needle.length - 1]];
      const distance = Math.abs(from - selection.offset);
      if (distance < nearest) [nearest, start, end] = [distance, from, last + 1];
    }
  }
  return rangesIn(onLines, start, end);
}

/** The ranges for `[start, end)` of the text that `spans` hold together. */
export function rangesIn(spans: HTMLElement[], start: number, end: number) {
  const ranges: Range[] = [];
  let passed = 0;
  for (const node of spans.flatMap(textNodesOf)) {
    const [from, to] = [Math.max(0, start - passed), Math.min(node.length, end - passed)];
    passed += node.length;
    if (from >= to) continue;
    const range = new Range();
    range.setStart(node, from);
    range.setEnd(node, to);
    ranges.push(range);
  }
  return ranges;
}

const textNodesOf = (node: Node): Text[] => (node instanceof Text ? [node] : [...node.childNodes].flatMap(textNodesOf));

/** The element, made on first use, that holds the comments under the block in which `lines` end. */
export function slotUnder(spans: HTMLElement[], lines: Lines) {
  const span = spans.findLast((span) => lineOf(span) <= lines.end) ?? spans[0];
  const block = span?.closest("table") ?? span?.closest(BLOCKS) ?? span;
  if (!block) return null;
  // In a tight list the item itself holds the text, and then any list within it.
  const isItem = block.matches("li");
  const existing = isItem ? block.querySelector(":scope > .comment-slot") : block.nextElementSibling;
  if (existing?.matches(".comment-slot")) return existing;
  const slot = Object.assign(document.createElement("div"), { className: "comment-slot" });
  if (isItem) block.insertBefore(slot, block.querySelector(":scope > :is(ul, ol)"));
  else block.after(slot);
  return slot;
}
