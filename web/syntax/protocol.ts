// What the page and the highlighting worker say to each other.

export const KINDS = ["keyword", "string", "comment", "constant", "function", "type", "tag"] as const;
export type Kind = (typeof KINDS)[number];

/** `[start, end)` of one line, in UTF-16 units. */
export type Span = [start: number, end: number, kind: Kind];

/** `language` is a path or a fence's tag. Each block is a run of consecutive lines. */
export type Job = { id: number; language: string; blocks: string[][] };

/** The spans of each line of each block; none for an unknown language. */
export type Result = { id: number; blocks: Span[][][] };
