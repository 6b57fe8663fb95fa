// Writing, changing and finding comments.
import type { Anchor, Comment, File, Placed } from "../api";
import { draftComments, editDraft, isBlank, viewedPaths } from "./draft";
import { fileById, isDiff, listedFiles } from "./files";
import { derived, state, update, withEntry } from "./store";

/** Ids are unique only within a round. */
export const keyOf = ({ comment, round }: Placed) => `${round ?? "draft"} ${comment.id}`;

/** Earlier rounds' comments and the draft's. */
export const allComments = derived(
  () => new Map([...state.review.earlier, ...draftComments()].map((placed) => [keyOf(placed), placed])),
);

const byFile = derived(() => {
  const groups = new Map<number | null, Placed[]>();
  for (const placed of allComments().values()) {
    const group = groups.get(placed.file) ?? [];
    groups.set(placed.file, group);
    group.push(placed);
  }
  return groups;
});

const NONE: Placed[] = [];

/** For null: general comments, and those on files that are not in this view. */
export const commentsOn = (file: File | null) => byFile().get(file?.id ?? null) ?? NONE;

export const commentsInOrder = derived(() => {
  const files = listedFiles();
  const ranks = new Map(files.map(({ id }, index) => [id, index]));
  const rank = ({ file }: Placed) => (file === null ? -1 : (ranks.get(file) ?? files.length));
  return [...allComments().values()].sort((a, b) => rank(a) - rank(b) || (a.lines?.end ?? 0) - (b.lines?.end ?? 0));
});

export function isFolded(file: File) {
  if (!isDiff()) return false;
  return state.folded.get(file.path) ?? (viewedPaths().has(file.path) || (file.generated && !commentsOn(file).length));
}

/** Makes sure that the file's lines are among those shown. */
export function uncover(file: File) {
  if (!listedFiles().includes(file)) update({ filter: "" });
  if (isFolded(file)) update({ folded: withEntry(state.folded, file.path, false) });
  if (!isDiff()) update({ currentPath: file.path });
}

export function goToComment(key: string, align: ScrollLogicalPosition = "center") {
  const file = fileById(allComments().get(key)?.file);
  if (file) uncover(file);
  update({ target: { comment: key, align }, sidebar: state.sidebar && !state.narrow });
}

export const putComment = (comment: Comment, options?: { keystroke: boolean }) =>
  editDraft({ type: "put", comment }, options);

export function newComment(anchor: Anchor | null, fields: Partial<Comment> = {}): Comment {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  return { id, anchor, body: "", replacement: null, typing: false, label: null, ...fields };
}

/** Adds a comment and goes to it. Editors that were left empty make way. */
export function addComment(anchor: Anchor | null, fields: Partial<Comment> = { typing: true }) {
  for (const { comment } of draftComments()) if (isBlank(comment)) editDraft({ type: "delete", id: comment.id });
  const comment = newComment(anchor, fields);
  if (comment.typing) beforeEditing.set(comment.id, null);
  putComment(comment);
  goToComment(`draft ${comment.id}`, "nearest");
}

/** What each comment said before its editor was opened; null for one that was begun in that editor. */
const beforeEditing = new Map<string, Comment | null>();

/** An editor that was opened before a reload, or in another tab, goes back to the words that this tab found in it. */
function originalOf(comment: Comment) {
  if (!beforeEditing.has(comment.id)) beforeEditing.set(comment.id, comment);
  return beforeEditing.get(comment.id);
}

export function typeInEditor(comment: Comment, changes: Partial<Comment>) {
  originalOf(comment);
  putComment({ ...comment, ...changes }, { keystroke: true });
}

export function openEditor(comment: Comment) {
  beforeEditing.set(comment.id, comment);
  putComment({ ...comment, typing: true });
  goToComment(`draft ${comment.id}`, "nearest");
}

export function closeEditor(comment: Comment) {
  beforeEditing.delete(comment.id);
  putComment({ ...comment, typing: false });
}

export function cancelEditor(comment: Comment) {
  const original = originalOf(comment);
  if (!original) return deleteComment(comment, "Comment discarded.");
  closeEditor(original);
  if (original.body !== comment.body || original.replacement !== comment.replacement) {
    offerBack(comment, "Changes discarded.");
  }
}

export function deleteComment(comment: Comment, text = "Comment deleted.") {
  editDraft({ type: "delete", id: comment.id });
  if (!isBlank(comment)) offerBack(comment, text);
}

/** The words last thrown away. They can be had back for longer than the toast that says so. */
let discarded: Comment | undefined;

function offerBack(comment: Comment, text: string) {
  discarded = comment;
  update({ toast: { text, canUndo: true } });
}

export function undoDiscard() {
  if (discarded) putComment(discarded);
  discarded = undefined;
  update({ toast: null });
}
