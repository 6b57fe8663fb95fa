// What the reader must know wherever they have scrolled to.
import { useState } from "preact/hooks";
import { Banner, Button } from "../parts/controls";
import { CopyButton } from "../parts/copy";
import { IconButton } from "../parts/icon";
import { hasUnsavedWords, writtenComments } from "../state/draft";
import { isDiff } from "../state/files";
import { changeView, refresh } from "../state/review";
import { state, update } from "../state/store";
import { commentsAsText, counted } from "../words";

export function Alerts() {
  const comments = writtenComments();
  const isBehind = state.seen.contentId !== state.review.contentId;
  return (
    <div class="alerts">
      {!state.connected && (
        <Banner tone="danger">
          <span class="grow">
            <b>Disconnected.</b> The review may have been decided or closed. Trying again.{" "}
            {hasUnsavedWords()
              ? "Some of your words are not saved yet: keep this tab open, or copy them."
              : "Comments that were not sent are saved: open the review again to go on."}
          </span>
          {comments.length > 0 && <CopyButton label="Copy comments" text={commentsAsText(comments)} />}
        </Banner>
      )}
      {(state.stale || isBehind) && state.connected && (
        <Banner tone="warning">
          <span class="grow">
            {isBehind
              ? "The files have changed, and another tab has brought that in. Until you refresh here, a decision is about the earlier ones."
              : "The files have changed since this page read them."}
          </span>
          <Button title="R" disabled={state.refreshing} onClick={refresh}>
            Refresh
          </Button>
        </Banner>
      )}
      {isDiff() && state.review.round > 1 && <SinceLastLook />}
      {state.viewError && (
        <Banner tone="danger">
          <span class="grow lines">{state.viewError}</span>
          <IconButton icon="close" label="Close this message" onClick={() => update({ viewError: null })} />
        </Banner>
      )}
    </div>
  );
}

function SinceLastLook() {
  const [isClosed, setClosed] = useState(false);
  const { files, view } = state.review;
  if (isClosed || view.sinceLastLook || files.length === 0) return null;
  const changed = files.filter((file) => file.changedSinceLastLook).length;
  return (
    <Banner tone="info">
      <span class="grow">
        <b>
          {changed} of {counted(files.length, "file")}
        </b>{" "}
        changed since your last look.
      </span>
      {changed > 0 && (
        <Button title="D" onClick={() => changeView({ sinceLastLook: true })}>
          Show only what changed
        </Button>
      )}
      <IconButton icon="close" label="Close this message" onClick={() => setClosed(true)} />
    </Banner>
  );
}
