// A comment where it belongs: as a card, or in its editor.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Placed } from "../api";
import { Button, focusContent } from "../parts/controls";
import { deleteComment, keyOf, openEditor } from "../state/comments";
import { pendingOf } from "../state/draft";
import { state, update } from "../state/store";
import { describeLines, describePlace } from "../words";
import { Editor, SaveState } from "./editor";

/** `adrift`: the text that it is on is not drawn beside it, and so is quoted. */
export function CommentBox({ placed, adrift }: { placed: Placed; adrift: boolean }) {
  const { comment, round } = placed;
  const key = keyOf(placed);
  const box = useRef<HTMLElement>(null);
  const isEditing = comment.typing && round === null;

  const target = state.target && "comment" in state.target && state.target.comment === key ? state.target : null;
  useLayoutEffect(() => {
    if (!target) return;
    // After the list around it has settled, and before the next keystroke.
    queueMicrotask(() => {
      box.current?.scrollIntoView({ block: target.align });
      (box.current?.querySelector("textarea") ?? box.current)?.focus({ preventScroll: true });
      if (state.target === target) update({ target: null });
    });
  }, [target]);

  const remove = () => {
    deleteComment(comment);
    focusContent();
  };
  return (
    <article
      ref={box}
      class={`comment-box ${round === null ? "" : "earlier"}`}
      aria-label={`Comment: ${describePlace(comment.anchor, placed.lines)}`}
      data-comment={key}
      tabIndex={-1}
    >
      <div class="comment-header row">
        <span class="clip">{titleOf(placed)}</span>
        <Badges placed={placed} />
        <span class="grow" />
        {round === null && !isEditing && (
          <>
            {pendingOf(comment.id) && <SaveState comment={comment} />}
            <Button kind="quiet" onClick={() => openEditor(comment)}>
              Edit
            </Button>
            <Button kind="quiet" onClick={remove}>
              {comment.label ? "Drop" : "Delete"}
            </Button>
          </>
        )}
      </div>
      <div class="comment-body">
        <Quoted placed={placed} adrift={adrift} />
        {isEditing ? (
          <Editor placed={placed} />
        ) : (
          <>
            {comment.replacement && <pre class="excerpt added">{comment.replacement}</pre>}
            {comment.body && <p>{comment.body}</p>}
          </>
        )}
      </div>
    </article>
  );
}

function titleOf({ comment: { anchor, replacement }, file, lines }: Placed) {
  if (!anchor) return "General comment";
  if (file === null) return describePlace(anchor);
  if (!anchor.lines) return "Comment on this file";
  const verb = replacement === null ? "Comment on" : replacement === "" ? "Remove from" : "Replace in";
  const whole = anchor.selection ? verb : verb.replace(/ (from|in)$/, "");
  return `${whole} ${describeLines(lines ?? anchor.lines, anchor.side)}`;
}

export function Badges({ placed: { comment, round, state, file } }: { placed: Placed }) {
  const isOutside = comment.anchor !== null && file === null;
  return (
    <>
      {comment.label && <span class="badge warning">{comment.label}</span>}
      {round !== null && <span class="badge">round {round}</span>}
      {isOutside && state !== "gone" && <span class="badge">not in this view</span>}
      {state === "gone" && <span class="badge danger">{isOutside ? "gone from this view" : "text is gone"}</span>}
      {state === "changed" && <span class="badge success">changed</span>}
      {state === "untouched" && round !== null && comment.anchor && <span class="badge warning">untouched</span>}
    </>
  );
}

/** What the comment was made on, wherever that is not plain from its place. */
function Quoted({ placed: { comment, state }, adrift }: { placed: Placed; adrift: boolean }) {
  const { anchor, replacement } = comment;
  const text = anchor?.selection?.text ?? anchor?.quote?.lines.join("\n");
  const isNeeded = adrift || state !== "untouched" || anchor?.selection || (replacement !== null && !comment.typing);
  if (!text || !isNeeded) return null;
  return (
    <pre class={`excerpt ${replacement === null ? "" : "deleted"} ${anchor?.selection ? "prose" : ""}`}>
      {state !== "untouched" && <span class="excerpt-label">Was</span>}
      {text}
    </pre>
  );
}
