// Hunks and unchanged lines, fetched as they come into view.
import type { File, FileBody, Lines, Review } from "../api";
import { messageOf, RequestError, request } from "../request";
import { hasLines, shownFiles } from "./files";
import { type Body, state, update, withEntry } from "./store";

const MAX_FILES = 50;
const MAX_LINES = 2000;
/** Rows in one request, beyond its first file's: the server shares a thread with the user's sessions. */
const ROW_BUDGET = 1500;
/** Enough to fill a tall window. */
const FILES_IN_VIEW = 8;

export function bodyOf(file: File | undefined) {
  const body = file && state.bodies.get(file.id);
  return body instanceof Error ? undefined : body;
}

/** The bodies of as many of `files`, from the first, as make one request. */
export async function fetchBodies({ revision }: Review, files: File[]): Promise<[number, Body | Error][]> {
  let rows = 0;
  const fits = (file: File, index: number) => {
    rows += file.rows;
    return index === 0 || (index < MAX_FILES && rows <= ROW_BUDGET);
  };
  const ids = files.filter(hasLines).flatMap((file, index) => (fits(file, index) ? file.id : []));
  if (ids.length === 0) return [];
  try {
    const bodies = await request<FileBody[]>(`api/files?revision=${revision}&ids=${ids.join(",")}`);
    return ids.map((id) => {
      const body = bodies.find((body) => body.id === id);
      return [id, body ? { ...body, context: new Map() } : new Error("The server did not send this file.")];
    });
  } catch (error) {
    return ids.map((id) => [id, new Error(messageOf(error))]);
  }
}

let wanted = { revision: -1, files: [] as File[] };
let fetching = false;

/** Replaces what was wanted before, so that files that were scrolled past are never fetched. */
export async function wantBodies(files: File[]) {
  wanted = { revision: state.review.revision, files };
  if (fetching) return;
  fetching = true;
  while (wanted.revision === state.review.revision) {
    const { review } = state;
    const missing = wanted.files.filter(({ id }) => !state.bodies.has(id));
    const fetched = await fetchBodies(review, missing);
    if (fetched.length === 0) break;
    if (review.revision === state.review.revision) update({ bodies: new Map([...state.bodies, ...fetched]) });
  }
  fetching = false;
}

/** The file at the top of the window, and those that may be in view under it. */
export function filesInView() {
  const top = Math.max(
    0,
    shownFiles().findIndex(({ path }) => path === state.currentPath),
  );
  return shownFiles().slice(top, top + FILES_IN_VIEW);
}

export function retryFailedBodies() {
  update({ bodies: new Map([...state.bodies].filter(([, body]) => !(body instanceof Error))) });
}

/** Shows unchanged `lines`, whose old numbers are `shift` more than their new ones. */
export async function expandContext(file: File, { start, end }: Lines, shift: number) {
  const { revision } = state.review;
  try {
    for (let first = start; first <= end; first += MAX_LINES) {
      const last = Math.min(end, first + MAX_LINES - 1);
      const texts = await request<string[]>(`api/lines?revision=${revision}&id=${file.id}&start=${first}&end=${last}`);
      const body = bodyOf(file);
      if (!body || revision !== state.review.revision) return;
      const context = new Map(body.context);
      for (const [index, text] of texts.entries()) {
        context.set(first + index, { old: first + index + shift, new: first + index, text, words: [] });
      }
      update({ bodies: withEntry(state.bodies, file.id, { ...body, context }) });
    }
  } catch (error) {
    const superseded = error instanceof RequestError && error.status === 409;
    if (!superseded) update({ toast: { text: `Could not show more lines. ${messageOf(error)}` } });
  }
}
