// The browser's own selection, in the rendered document.
import { blockOf, describeRange, rangeOver, spansIn } from "./source";

/** The room that the file's header takes at the top of the window. */
const HEADER_HEIGHT = 56;

export const article = () => document.querySelector<HTMLElement>("#content .markdown");

export function selectedRange() {
  const selection = getSelection();
  const range = selection && !selection.isCollapsed ? selection.getRangeAt(0) : null;
  const root = article();
  return range && root && range.intersectsNode(root) ? range : null;
}

export function selectedText() {
  const [root, range] = [article(), selectedRange()];
  return root && range && describeRange(root, range);
}

export const topOfView = () => (document.getElementById("content")?.getBoundingClientRect().top ?? 0) + HEADER_HEIGHT;

/** The blocks at which the keyboard's selection starts and ends. It outlasts the browser's, which editors take. */
let chosen: { from: Element; to: Element } | null = null;

export function stepBlock(step: number, { extend = false } = {}) {
  const root = article();
  const spans = root ? spansIn(root).filter((span) => span.textContent.trim()) : [];
  const blocks = [...new Set(spans.flatMap((span) => blockOf(span) ?? []))];
  const top = topOfView();
  const box = chosen?.to.isConnected ? chosen.to.getBoundingClientRect() : null;
  const last = box && box.bottom >= top && box.top <= innerHeight ? chosen : null;
  const to = last
    ? (blocks[blocks.indexOf(last.to) + step] ?? last.to)
    : blocks.find((block) => block.getBoundingClientRect().top >= top - 8);
  if (!to) return;
  chosen = { from: extend && last ? last.from : to, to };
  const ends = [blocks.indexOf(chosen.from), blocks.indexOf(to)];
  const selected = new Set<Element | null>(blocks.slice(Math.min(...ends), Math.max(...ends) + 1));
  const range = rangeOver(spans.filter((span) => selected.has(blockOf(span))));
  if (!range) return;
  getSelection()?.setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
  spans.find((span) => blockOf(span) === to)?.scrollIntoView({ block: "nearest" });
}
