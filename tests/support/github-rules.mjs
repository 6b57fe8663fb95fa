// The reasons for which GitHub refuses a review with 422. Its OpenAPI description has none of them.

const LONGEST_BODY = 65_536;
const COMMENT_FIELDS = ["path", "body", "line", "side", "start_line", "start_side"];

/** Each line of `patch` that takes a comment, by "SIDE:number": its hunk, and its position in the patch. */
function commentable(patch) {
  const lines = new Map();
  let [hunk, left, right] = [0, 0, 0];
  for (const [position, line] of patch.split("\n").entries()) {
    const header = line.match(/^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/);
    if (header) [hunk, left, right] = [hunk + 1, Number(header[1]), Number(header[2])];
    if (line[0] === "-") lines.set(`LEFT:${left}`, { hunk, position });
    if (line[0] === "+" || line[0] === " ") lines.set(`RIGHT:${right}`, { hunk, position });
    if (line[0] === "-" || line[0] === " ") left++;
    if (line[0] === "+" || line[0] === " ") right++;
  }
  return lines;
}

function commentRefusal(comment, files) {
  const unknown = Object.keys(comment).find((field) => !COMMENT_FIELDS.includes(field));
  if (unknown) return `${unknown} is not defined on a draft review comment`;
  const { path, body, line, side = "RIGHT", start_line: startLine, start_side: startSide } = comment;
  const file = files.find(({ filename }) => filename === path);
  if (!file) return "Pull request review thread path is invalid";
  if (!file.patch) return "Pull request review thread path diff too large";
  if (!body?.trim()) return "Body can't be blank";
  if (body.length > LONGEST_BODY) return "Body is too long (maximum is 65536 characters)";
  const lines = commentable(file.patch);
  const end = lines.get(`${side}:${line}`);
  if (!end) return "Pull request review thread line must be part of the diff";
  if (startLine === undefined) return null;
  const start = lines.get(`${startSide}:${startLine}`);
  if (start?.hunk !== end.hunk)
    return "Pull request review thread start line must be part of the same hunk as the line";
  if (start.position >= end.position) return "Pull request review thread start line must precede the end line";
  return null;
}

/** Why GitHub would refuse `review` on a pull request with these `files`, or null. One bad comment fails all. */
export function refusal({ event, body = "", comments = [] }, files) {
  if (event && event !== "APPROVE" && !body.trim()) return "Body is required for this event";
  if (body.length > LONGEST_BODY) return "Body is too long (maximum is 65536 characters)";
  return comments.map((comment) => commentRefusal(comment, files)).find(Boolean) ?? null;
}
