// The server's HTML, made fit for this page. Marks are CSS highlights, so the text's nodes stay as they came.
import type { File, Placed } from "../api";
import { goToFile } from "../diff/cursor";
import { fileByPath } from "../state/files";
import { update } from "../state/store";
import { highlight } from "../syntax/client";
import { KINDS } from "../syntax/protocol";
import { article, topOfView } from "./selection";
import { lineOf, locate, rangesIn, spansIn } from "./source";

export function parse(html: string) {
  const root = Object.assign(document.createElement("div"), { className: "markdown", innerHTML: html });
  // A heading may be called anything, also what one of the page's own elements is.
  for (const element of root.querySelectorAll<HTMLElement>("[id]")) {
    element.dataset.id = element.id;
    element.removeAttribute("id");
  }
  for (const link of root.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  for (const box of root.querySelectorAll("input")) box.ariaLabel = box.checked ? "Done" : "To do";
  return root;
}

export function goToFragment(id: string) {
  const named = [...(article()?.querySelectorAll<HTMLElement>("[data-id]") ?? [])];
  named.find(({ dataset }) => dataset.id === id)?.scrollIntoView();
}

export function headingAtTop() {
  const headings = [...(article()?.querySelectorAll<HTMLElement>(":is(h1, h2, h3, h4, h5, h6)[data-id]") ?? [])];
  const top = topOfView() + 32;
  return (headings.findLast((heading) => heading.getBoundingClientRect().top <= top) ?? headings[0])?.dataset.id ?? null;
}

/** Links to the web open beside the review. Others lead within it, or nowhere. */
export function followLink(event: MouseEvent, file: File) {
  const href = (event.target as Element).closest(".markdown a")?.getAttribute("href");
  if (href == null || /^[a-z][a-z\d+.-]*:|^\/\//i.test(href)) return;
  event.preventDefault();
  const url = new URL(href, `file:///${file.path.split("/").map(encodeURIComponent).join("/")}`);
  const linked = fileByPath(decodeURIComponent(url.pathname.slice(1)));
  if (href.startsWith("#") || linked === file) goToFragment(decodeURIComponent(url.hash.slice(1)));
  else if (linked) goToFile(linked);
  else update({ toast: { text: `${href} is not part of this review.` } });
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
      placed.lines && nameOf(placed) === name ? locate(spans, placed.lines, placed.comment.anchor?.selection ?? null) : [],
    );
    setHighlight(name, ranges);
  }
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
