// What release 0.1.0 stored opens whole. tests/support/record-stored.mjs had that release write the files.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { shell, tool } from "../support/check.mjs";
import { holding, lastSystem, latestFile, read, section, status } from "../support/handoff.mjs";
import {
  appText,
  CHECK,
  CONFIG,
  cli,
  createHome,
  fixtures,
  home,
  project,
  SESSIONS,
  startWithSessions,
} from "../support/upgrade.mjs";
import { tree } from "../support/user.mjs";
import { pkg, until } from "../support/util.mjs";

const UNKNOWN = "whether files changed since is unknown";

describe("after an upgrade from 0.1.0", { skip: fs.realpathSync("/tmp") !== "/tmp" }, () => {
  let host, repo;
  const noticed = (session, pattern) =>
    until(async () => (await host.notices(session)).find((text) => pattern.test(text)), `${pattern}`);

  before(async () => {
    repo = createHome(pkg);
    repo.write({ "app.txt": appText(), "new.txt": "new\n", ".git/info/exclude": "/docs/handoff/\n" });
    fs.rmSync(path.join(project, "old.txt"));
    fs.cpSync(fixtures("0.1.0"), home, { recursive: true });
    host = await startWithSessions();
  });
  after(async () => {
    await host.close();
    const setAside = Object.keys(tree(home)).filter((name) => name.includes("set-aside"));
    fs.rmSync(home, { recursive: true });
    assert.deepEqual(setAside, []);
  });

  test("verdicts keep their results, and meet no requirement", async () => {
    const approved = await status(host, SESSIONS.approved);
    assert.ok(approved.includes(`Check: passed, \`${CHECK}\`; ${UNKNOWN}`), approved);
    assert.ok(approved.includes(`Review: approved; ${UNKNOWN}`), approved);
    const reviewing = await status(host, SESSIONS.reviewing);
    assert.match(reviewing, /Check: failed, .*\n {2}first error: `error: broken`/);
    assert.match(reviewing, /Review: changes requested with 1 comment.*1 comment not yet sent, in Code review/s);
    assert.match(await status(host, SESSIONS.planning), /Plan: changes requested with 1 comment/);

    const { code, stdout } = await cli("status", "--session", SESSIONS.approved, "--json", "--require", "check,review");
    const { check, review } = JSON.parse(stdout);
    assert.deepEqual(
      [code, check.state, check.fresh, review.state, review.fresh],
      [3, "passed", false, "approved", false],
    );
  });

  test("the handoff is given to the next session", async () => {
    const stored = read(latestFile(project));
    await host.turn(await host.newSession(project), "go on");
    const copy = lastSystem(host).match(/The file (\S+) is the handoff of an earlier session \(ses_approved\)/)[1];
    assert.equal(read(copy), stored);

    const resuming = await host.newSession(project);
    await host.command(resuming, "signoff-handoff", `resume ${SESSIONS.reviewing}`);
    await host.turn(resuming, "go on");
    assert.match(lastSystem(host), /review feedback: .*Say why\./);
  });

  test("the plan is edited by its line numbers, and opens as a second round", async () => {
    host.plan = [tool("submit_plan", { edits: [{ start: 3, end: 3, content: "Use a map." }] })];
    const review = await host.opening(() => host.prompt(SESSIONS.planning, "again"));
    const { round, earlier } = await review.state();
    assert.deepEqual([round, earlier[0].comment.body, earlier[0].state], [2, "Too slow.", "changed"]);
    const [{ hunks }] = await review.call("api/files?ids=0");
    assert.deepEqual(
      hunks[0].rows.map(({ text }) => text),
      ["# Plan", "", "Use a list.", "Use a map.", "", "Then test it."],
    );
    await review.decide("approved");
    await host.wait(SESSIONS.planning);
  });

  test("a session's own check is still set, and a test that went since its failure is named", async () => {
    fs.rmSync(path.join(project, "app.test.js"));
    await host.command(SESSIONS.reviewing, "signoff-check", "run");
    assert.match(await noticed(SESSIONS.reviewing, /^Check passed/), /app\.test\.js/);
    repo.git("checkout", "app.test.js");
  });

  test("a review has its unsent comment, its earlier ones, and what changed since the last look", async () => {
    repo.write({ "app.txt": appText({ 20: "later" }) });
    const review = await host.review(SESSIONS.reviewing);
    const { round, draft, earlier, files } = await review.state();
    assert.deepEqual(
      draft.comments.map(({ comment }) => comment.body),
      ["Not sent yet: naïve 日本語"],
    );
    assert.deepEqual([round, earlier[0].comment.body, earlier[0].state], [2, "Say why.", "untouched"]);
    assert.deepEqual(
      files.filter((file) => file.changedSinceLastLook).map((file) => file.path),
      ["app.txt"],
    );
    const since = await review.call("api/view", { sinceLastLook: true });
    assert.deepEqual(
      since.files.map((file) => [file.path, file.additions, file.deletions]),
      [["app.txt", 1, 1]],
    );

    await review.decide("annotated");
    await review.finished;
    await host.wait(SESSIONS.reviewing);
    assert.match(JSON.stringify(host.model.turns().at(-1).body), /Not sent yet: naïve 日本語/);
    assert.doesNotMatch(await status(host, SESSIONS.reviewing), /not yet sent/);
  });

  test("the project's check is still trusted, and the ledger goes on from where it was", async () => {
    host.plan = [shell("true")];
    await host.turn(SESSIONS.approved, "once more");
    const handoff = await holding(latestFile(project), "- last request: once more", "on this code");
    assert.deepEqual(section(handoff, "done"), ["- (top level) · 2 files"]);
    assert.deepEqual(section(handoff, "signoff"), [
      `- check: passed, \`${CHECK}\`, on this code`,
      `- review: approved; ${UNKNOWN}`,
    ]);
  });

  test("uninstall takes back what that release installed", async () => {
    assert.equal((await cli("uninstall")).code, 0);
    assert.deepEqual(tree(path.join(home, "own-config")), { "opencode.jsonc": CONFIG });
  });
});
