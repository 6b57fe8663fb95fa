// What buttons and keys do with the text that is selected, in a diff or a document.
import type { Anchor } from "./api";
import { activeFile, anchorOn, cursorAnchor, textOf } from "./diff/cursor";
import { selectedLines } from "./diff/pointer";
import { selectedText } from "./document/selection";
import { addComment, commentsInOrder, goToComment, keyOf } from "./state/comments";
import { renderedFile } from "./state/files";
import { coversLines, fetchQuote, quoteShown } from "./state/quotes";
import { state, update } from "./state/store";

function selectedAnchor(): Anchor | null {
  const file = renderedFile();
  if (!file) return cursorAnchor(selectedLines() ?? state.cursor);
  const selected = selectedText();
  return selected && { ...anchorOn(file), ...selected };
}

/** The text that a comment is on, as it stands now. */
export function textUnder(anchor: Anchor, lines = anchor.lines) {
  const shown = lines ? textOf(anchor, lines) : [];
  return anchor.selection?.text ?? (shown.length > 0 ? shown : (anchor.quote?.lines ?? [])).join("\n");
}

function withSelection(act: (anchor: Anchor) => void) {
  const anchor = selectedAnchor();
  if (!anchor) return update({ toast: { text: "Select something first, with the mouse or with J and K." } });
  getSelection()?.removeAllRanges();
  act(anchor);
}

export const commentOnSelection = () => withSelection((anchor) => addComment(anchor));

function changeSelection(fields: (anchor: Anchor) => { replacement: string; typing: boolean }) {
  withSelection((anchor) => {
    if (canReplace(anchor)) addComment(anchor, fields(anchor));
    else update({ toast: { text: "Only lines of the new version can be changed." } });
  });
}

export const canReplace = (anchor: Anchor | null): anchor is Anchor => !!anchor?.lines && anchor.side === "new";
export const replaceSelection = () => changeSelection((anchor) => ({ replacement: textUnder(anchor), typing: true }));
export const strikeSelection = () => changeSelection(() => ({ replacement: "", typing: false }));

export function commentOnFile() {
  const file = renderedFile() ?? activeFile();
  if (file) addComment(anchorOn(file));
}

/** The panel's routes cannot read the files, so the anchor carries the text. */
export async function askAbout(anchor = selectedAnchor()) {
  const selection = anchor && { ...anchor, quote: anchor.quote ?? quoteShown(anchor) };
  update({ ask: { open: true, selection } });
  if (!selection || anchor.quote || coversLines(selection)) return;
  const quote = await fetchQuote(selection).catch(() => null);
  if (quote && state.ask?.selection === selection)
    update({ ask: { ...state.ask, selection: { ...selection, quote } } });
}

let lastVisited: string | undefined;

export function stepComment(step: number) {
  const keys = commentsInOrder().map(keyOf);
  const focused = document.activeElement?.closest<HTMLElement>("[data-comment]")?.dataset.comment;
  const index = keys.indexOf(focused ?? lastVisited ?? "");
  lastVisited = keys.at(index < 0 ? Math.min(step, 0) : (index + step) % keys.length);
  if (lastVisited) goToComment(lastVisited);
}
