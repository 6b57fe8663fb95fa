// A rendered document, with its comments under the blocks that they are on.
import { createPortal } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { File, Placed } from "../api";
import { CommentBox } from "../comments/box";
import { FileHeader, FileNotes } from "../diff/file";
import { Overview } from "../frame/overview";
import { focusContent } from "../parts/controls";
import { bodyOf, wantBodies } from "../state/bodies";
import { commentsOn, keyOf } from "../state/comments";
import { state, update } from "../state/store";
import { colourCode, headingAtTop, markComments, markMatches, parse, spanAt } from "./markup";
import { slotUnder, spansIn } from "./source";
import { SelectionToolbar } from "./toolbar";

export function DocumentView({ file }: { file: File }) {
  const html = bodyOf(file)?.document?.html;
  const isLoading = !state.bodies.has(file.id);
  useEffect(() => void wantBodies([file]), [file, isLoading]);
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focusContent();
  }, []);
  const onScroll = () => {
    const heading = headingAtTop();
    if (heading !== state.heading) update({ heading });
  };
  const isInText = ({ lines, comment }: Placed) => !!html && lines !== null && comment.anchor?.side === "new";
  const onTop = isLoading ? [] : commentsOn(file).filter((placed) => !isInText(placed));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a box that scrolls must take the focus
    <div id="content" tabIndex={0} onScroll={onScroll}>
      <div class="document">
        <Overview />
        <section data-path={file.path}>
          <div class="item item-header">
            <FileHeader file={file} />
          </div>
          <div class="item">
            {isLoading && <div class="file-notes">Loading…</div>}
            {!isLoading && (!html || (file.notes.length > 0 && !state.review.isAnswers)) && <FileNotes file={file} />}
            {onTop.map((placed) => (
              <div key={keyOf(placed)} class="inline-comment">
                <CommentBox placed={placed} adrift />
              </div>
            ))}
            {html && <Article file={file} html={html} comments={commentsOn(file).filter(isInText)} />}
          </div>
          <div class="item-end" />
        </section>
      </div>
    </div>
  );
}

function Article({ file, html, comments }: { file: File; html: string; comments: Placed[] }) {
  const frame = useRef<HTMLDivElement>(null);
  const root = useMemo(() => parse(html), [html]);
  const spans = useMemo(() => spansIn(root), [root]);
  useLayoutEffect(() => {
    frame.current?.prepend(root);
    colourCode(root);
    update({ heading: headingAtTop() });
    return () => root.remove();
  }, [root]);
  useLayoutEffect(() => markComments(spans, comments), [spans, commentsOn(file)]);
  const query = state.search?.query ?? "";
  const { cursor, target } = state;
  useLayoutEffect(() => markMatches(spans, query, cursor?.line ?? null), [spans, query, cursor]);
  useLayoutEffect(() => {
    if (!target || !("cursor" in target)) return;
    spanAt(spans, target.cursor.line ?? 1)?.scrollIntoView({ block: target.align });
    update({ target: null });
  }, [target]);

  const slots = new Map<Element, Placed[]>();
  for (const placed of comments) {
    const slot = (placed.lines && slotUnder(spans, placed.lines)) ?? root;
    slots.set(slot, [...(slots.get(slot) ?? []), placed]);
  }
  return (
    <div class="article" ref={frame}>
      <SelectionToolbar />
      {[...slots].map(([slot, comments]) => (
        <Slot key={slot} slot={slot} comments={comments} />
      ))}
    </div>
  );
}

function Slot({ slot, comments }: { slot: Element; comments: Placed[] }) {
  const boxes = comments.map((placed) => <CommentBox key={keyOf(placed)} placed={placed} adrift={false} />);
  return createPortal(boxes, slot);
}
