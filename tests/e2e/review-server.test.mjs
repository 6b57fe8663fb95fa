// A review's server and what it keeps, through the `signoff` program.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { createRepo } from "../support/repo.mjs";
import { cliReview, reviewAt, signoff } from "../support/signoff.mjs";
import { scratch, until, writeFiles } from "../support/util.mjs";

const changed = () => createRepo({ a: "one\n" }, { a: "two\n" }).dir;
const bodies = async (review) => (await review.state()).draft.comments.map(({ comment }) => comment.body);

function savedFiles(home) {
  const root = path.join(home, ".local/state/opencode-signoff");
  return fs.readdirSync(root, { recursive: true }).map((name) => path.join(root, name));
}

async function status(url, headers = {}) {
  const [response] = await once(http.get(url, { headers }), "response");
  return response.resume().statusCode;
}

test("the token, Host and Origin are checked, and a body has a limit", async (t) => {
  const review = await cliReview(t, ["review"], { cwd: changed() });
  const api = `${review.url}api/review`;
  assert.equal(await status(api), 200);
  assert.equal(await status(api.replace(/r\/./, "r/%")), 404);
  assert.equal(await status(new URL("/api/review", api)), 404);
  assert.equal(await status(api, { host: "example.com" }), 403);
  assert.equal(await status(api, { origin: "http://example.com" }), 403);
  assert.equal(await status(`${review.url}..%2findex.js`), 404);
  assert.match((await fetch(review.url.slice(0, -1))).headers.get("content-security-policy"), /^default-src 'none'/);
  await assert.rejects(review.decide("maybe"), { status: 400 });
  await assert.rejects(review.decide("annotated"), /nothing to send/);
  await assert.rejects(review.decide("annotated", { feedback: "x".repeat(1_100_000) }), { status: 413 });
  assert.equal(await status(api), 200);
});

test("it works through a forwarded port with another number", async (t) => {
  const review = await cliReview(t, ["review", "--json"], { cwd: changed() });
  const tunnel = net.createServer((socket) =>
    socket
      .pipe(net.connect(review.port, "127.0.0.1").on("error", () => {}))
      .pipe(socket)
      .on("error", () => {}),
  );
  await once(tunnel.listen(0, "127.0.0.1").unref(), "listening");
  const url = review.url.replace(`:${review.port}/`, `:${tunnel.address().port}/`);
  assert.equal(await status(url, { origin: new URL(url).origin }), 200);
  await reviewAt(url).decide("approved");
  const { code, stdout, stderr } = await review.finished;
  assert.deepEqual([code, stderr], [0, `Code review: ${review.url}\n`]);
  assert.deepEqual(JSON.parse(stdout), { decision: "approved", feedback: "", annotationCount: 0, agent: null });
});

test("a browser that hangs or is missing holds nothing up, and a port in use is named", async (t) => {
  const [cwd, bin] = [changed(), scratch()];
  writeFiles(bin, { hang: `#!/bin/sh\necho "$$ $1" > ${bin}/started\nexec sleep 600\n` });
  fs.chmodSync(`${bin}/hang`, 0o755);
  const review = await cliReview(t, ["review"], { cwd, env: { SIGNOFF_BROWSER: "", BROWSER: `${bin}/hang` } });
  const started = await until(
    () => fs.existsSync(`${bin}/started`) && fs.readFileSync(`${bin}/started`, "utf8"),
    "the browser",
  );
  t.after(() => process.kill(Number.parseInt(started, 10)));
  assert.ok(started.includes(review.url));

  const taken = await signoff(["review"], { cwd, env: { PLANNOTATOR_PORT: `${review.port}` } });
  assert.deepEqual([taken.code, taken.stderr.includes(`Port ${review.port} is in use`)], [1, true]);
  await review.decide("dismissed");
  assert.equal((await review.finished).stdout, "The review was dismissed.\n");
  await (await cliReview(t, ["review"], { cwd, env: { SIGNOFF_BROWSER: `${bin}/missing` } })).decide("approved");
});

test("drafts outlast a dismissal, stay deleted, and belong to one open review at a time", async (t) => {
  const options = { cwd: changed(), home: scratch() };
  const reopen = async (review, decision) => {
    await review.decide(decision);
    await review.finished;
    return cliReview(t, ["review"], options);
  };
  let review = await cliReview(t, ["review"], options);
  await review.comment("kept", "a", 1);
  const beside = await cliReview(t, ["review"], options);
  assert.deepEqual(await bodies(beside), []);
  for (const file of savedFiles(options.home)) assert.equal(fs.statSync(file).mode & 0o077, 0, `${file} is private`);

  review = await reopen(review, "dismissed");
  assert.deepEqual(await bodies(review), ["kept"]);
  await review.call("api/draft", { type: "delete", id: "kept" });
  review = await reopen(review, "dismissed");
  assert.deepEqual(await bodies(review), []);
  await review.comment("sent");
  assert.deepEqual(await bodies(await reopen(review, "annotated")), []);
});

test("a draft that is damaged or from a newer version is set aside, with a note", async (t) => {
  const options = { cwd: changed(), home: scratch() };
  const first = await cliReview(t, ["review"], options);
  await first.comment("precious");
  await first.decide("dismissed");
  await first.finished;
  const draft = savedFiles(options.home).find((file) => file.endsWith(".draft.json"));
  const newer = fs.readFileSync(draft, "utf8").replace('"version":1', '"version":99');
  fs.writeFileSync(draft, newer);

  const { notes } = await (await cliReview(t, ["review"], options)).state();
  const [, aside] = notes[0].match(/newer version of signoff\. It was kept as (.*)\.$/);
  assert.equal(fs.readFileSync(aside, "utf8"), newer);
});

test("the next round shows what changed, keeps what was viewed, and follows the comments", async (t) => {
  const code = (middle, top = "") => `${top}start();\nkeep(this);\nwait();\n${middle}end();\n`;
  const repo = createRepo(
    { reverted: "old\n" },
    { fixed: code("wrong(1);\n"), cut: code("doomed();\n"), same: "same\n", reverted: "new\n" },
  );
  const options = { cwd: repo.dir, home: scratch() };
  const first = await cliReview(t, ["review"], options);
  await first.comment("moves", "fixed", 2);
  await first.comment("edited", "fixed", 4);
  await first.comment("vanishes", "cut", 4);
  for (const path of ["same", "fixed"]) await first.call("api/draft", { type: "viewed", path, viewed: true });
  const { text } = await first.call("api/preview", { decision: "annotated" });
  await first.decide("annotated");
  assert.equal((await first.finished).stdout, `${text}\n`);

  repo.write({ fixed: code("right(1);\n", "// top\n"), cut: code(""), reverted: "old\n" });
  const second = await cliReview(t, ["review"], options);
  const { round, files, draft, earlier } = await second.state();
  assert.deepEqual([round, draft.viewed], [2, ["same"]]);
  assert.deepEqual(
    files.map((file) => [file.path, file.changedSinceLastLook]),
    [
      ["cut", true],
      ["fixed", true],
      ["same", false],
    ],
  );
  assert.deepEqual(
    earlier.map(({ comment, state, lines }) => [comment.body, state, lines?.start]),
    [
      ["vanishes", "gone", undefined],
      ["moves", "untouched", 3],
      ["edited", "changed", 5],
    ],
  );
  const since = await second.call("api/view", { sinceLastLook: true });
  assert.deepEqual(
    since.files.map((file) => `${file.path} +${file.additions} -${file.deletions}`),
    ["cut +0 -1", "fixed +2 -1", "reverted +1 -1"],
  );

  const events = (await fetch(`${second.url}api/events`)).body.pipeThrough(new TextDecoderStream());
  repo.write({ same: "changed under the reader\n" });
  for await (const event of events) if (event.includes('"stale"')) break;
  assert.deepEqual((await second.call("api/view", {})).draft.viewed, []);
});

test("a comment on the old side is changed once the agent has changed what stands opposite it", async (t) => {
  const code = (first, second, top = "") => `${top}a();\n${first}b();\nc();\nd();\ne();\n${second}f();\n`;
  const repo = createRepo({ file: code("guard();\n", "log();\n") }, { file: code("", "") });
  const options = { cwd: repo.dir, home: scratch() };
  const first = await cliReview(t, ["review"], options);
  for (const [body, line] of Object.entries({ restored: 2, context: 4, ignored: 7 }))
    await first.comment(body, "file", line, line, { side: "old" });
  await first.decide("annotated");
  await first.finished;

  repo.write({ file: code("guard();\n", "", "// top\n") });
  const second = await cliReview(t, ["review"], options);
  for (const sinceLastLook of [false, true]) {
    const { earlier } = await second.call("api/view", { sinceLastLook });
    assert.deepEqual(
      earlier.map(({ comment, state }) => `${comment.body} ${state}`),
      ["restored changed", "context untouched", "ignored untouched"],
    );
  }
});

test("files, a folder, a name with spaces and a plan open from a shell", async (t) => {
  const cwd = scratch();
  writeFiles(cwd, {
    "docs/a.md": "# A",
    "docs/sub/b.txt": "b",
    "docs/code.js": "",
    "docs/node_modules/x.md": "",
    "my plan.md": "1. Do",
  });
  const names = async (...args) =>
    (await (await cliReview(t, ["annotate", ...args], { cwd })).state()).files.map(
      (file) => `${file.content} ${file.path}`,
    );
  assert.deepEqual(await names("docs", "my plan.md"), [
    "markdown docs/a.md",
    "text docs/sub/b.txt",
    "markdown my plan.md",
  ]);
  assert.deepEqual(await names("my", "plan.md"), ["markdown my plan.md"]);

  const plan = await cliReview(t, ["plan", "-"], { cwd, input: "# Plan\n" });
  await plan.decide("annotated", { feedback: "More." });
  assert.match((await plan.finished).stdout, /not approved yet[\s\S]*More\.[\s\S]*1\| # Plan/);
});

test("wrong usage exits with 2, and says so on standard error", async () => {
  for (const args of [[], ["revew"], ["review", "--nope"], ["annotate"], ["plan"]]) {
    const { code, stdout, stderr } = await signoff(args);
    assert.deepEqual([code, stdout, stderr.startsWith("signoff: ")], [2, "", true], args.join(" "));
  }
  assert.match((await signoff(["review", "--help"])).stdout, /^Usage: signoff/);
  assert.match((await signoff(["--version"])).stdout, /^signoff \d+\.\d+\.\d+\n$/);
});
