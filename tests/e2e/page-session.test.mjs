// The parts of the page that need a session in real OpenCode.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, test } from "node:test";
import { startGitHub } from "../support/github.mjs";
import {
  assertAccessible,
  browserForTests,
  button,
  clipboard,
  commentBox,
  commentOn,
  field,
  press,
  sees,
  selectText,
  send,
  write,
} from "../support/page.mjs";
import { createRepo } from "../support/repo.mjs";
import { finding, numberedLines, reviewers } from "../support/reviewers.mjs";
import { startSignoff } from "../support/signoff.mjs";
import { until } from "../support/util.mjs";

const open = await browserForTests();
let github;
let host;
before(async () => {
  github = await startGitHub();
  host = await startSignoff({ env: { GITHUB_API_URL: github.url, GH_TOKEN: github.token("maintainer") } });
});
after(() => host?.close().finally(github.stop));

const heard = () => host.model.turns().flatMap(({ body }) => body.messages.map(({ content }) => content));
const modelHears = (pattern) => until(() => heard().some((text) => pattern.test(text)), `${pattern}`);

async function submitPlan() {
  const replies = [
    { toolCalls: [{ name: "submit_plan", input: { edits: [{ start: 1, content: "# Plan\n\nUse a list.\n" }] } }] },
  ];
  host.script = () => replies.shift();
  const session = await host.newSession(host.projectDir, { agent: "plan" });
  return { session, review: await host.opening(() => host.prompt(session, "Plan it")) };
}

test("an earlier answer can be picked and commented on", async (t) => {
  host.script = ({ last }) => `The answer to ${last.text} is long.`;
  const session = await host.newSession();
  for (const question of ["apples", "pears"]) await host.turn(session, question);
  const page = await open(t, await host.review(session, "signoff-last"));
  await sees(page.locator(".markdown"), "pears");
  await button(page, /1 answer earlier.*apples/).click();
  await selectText(page, "apples is long");
  await press(page, "c");
  await write(page, "how long?");
  await send(page);
  await modelHears(/apples is long\n```\n+how long\?/);
});

test("a plan is approved with notes, for another agent to carry out", async (t) => {
  const { session, review } = await submitPlan();
  const page = await open(t, review);
  await press(page, "Shift+A");
  await field(page, "Notes (optional)").fill("Keep it small.");
  await page.getByLabel("Continue with").selectOption("build");
  await button(page, "Approve with notes").click();
  await sees(page, "Approved");
  await modelHears(/I approve the plan.*Keep it small\./s);
  await host.wait(session);
  assert.equal((await host.session(session)).agent, "build");
});

test("an interrupted plan says so, and offers what was written", async (t) => {
  const { session, review } = await submitPlan();
  const page = await open(t, review);
  await button(page, "General comment").click();
  await page.keyboard.type("half a sent");
  await host.interrupt(session);
  await sees(page, "This review has ended");
  await button(page, "Copy comments").click();
  assert.equal(await clipboard(page), "General\nhalf a sent");
  await assertAccessible(page, "ended");
});

test("feedback for a deleted session can be copied, and is in a file", async (t) => {
  const session = await host.newSession(createRepo({}, { "a.txt": "one\n" }).dir);
  const review = await host.review(session);
  const page = await open(t, review);
  await commentOn(page, "a.txt", 1, "do not lose me");
  await host.deleteSession(session);
  await button(page, "Send 1").click();
  await button(page, "Send to agent").click();
  await sees(page, "Not delivered.");
  await button(page, "Copy feedback").click();
  assert.match(await clipboard(page), /a\.txt, line 1.*do not lose me/s);
  assert.match(fs.readFileSync(await page.getByRole("alert").locator("code").innerText(), "utf8"), /do not lose me/);
  await assertAccessible(page, "not delivered");
  await review.decide("dismissed");
});

test("the check's verdict is shown, and goes stale with the code", async (t) => {
  host.script = () => "ok";
  const repo = createRepo({}, { "a.txt": "draft\n" });
  const session = await host.newSession(repo.dir);
  await host.command(session, "signoff-check", "cat a.txt && grep -q final a.txt");
  await host.command(session, "signoff-check", "run");
  const review = await host.review(session);
  const page = await open(t, review);
  await page.getByText("Check failed on exactly this code").click();
  await sees(page.getByLabel("Output of the check"), "draft");
  await assertAccessible(page, "a failed check");

  repo.write({ "a.txt": "final\n" });
  await button(page, "Refresh").click();
  await sees(page, "Check failed, but the code has changed since");
  await host.command(session, "signoff-check", "run");
  await sees(page, "Check passed on exactly this code");
  await review.decide("dismissed");
});

test("a pull request's findings are edited, dropped and posted", async (t) => {
  const pull = github.openPull(
    { "a.txt": numberedLines(60) },
    { "a.txt": numberedLines(60, { 4: "four", 43: "more" }) },
  );
  host.script = reviewers({ found: [finding("a.txt", 4), finding("a.txt", 43)] });
  const page = await open(t, await host.review(await host.newSession(), "review-pr", pull.url));
  await sees(commentBox(page, "line 43"), "High · correctness");
  await button(commentBox(page, "line 43"), "Drop").click();
  await button(page, "Edit").click();
  await write(page, "In my words.");
  await button(page, "Post to GitHub").click();
  await button(page.getByRole("dialog"), "Post to GitHub").click();
  await sees(page, "Posted the review");
  const [{ comments }] = pull.reviews;
  assert.deepEqual(
    comments.map(({ line, body }) => [line, body.includes("In my words.")]),
    [[4, true]],
  );
});
