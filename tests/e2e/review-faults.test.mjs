// Real OpenCode is reloaded or killed in the moment that feedback is sent.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { createRepo } from "../support/repo.mjs";
import { startSignoff } from "../support/signoff.mjs";
import { pkg, until } from "../support/util.mjs";

/** The plugin, with its prompts held `"before"` or `"after"` the host takes them, until just after it is told to stop. */
const holding = (when) => `
  import plugin from ${JSON.stringify(pathToFileURL(path.join(pkg, "index.js")))};
  export default { id: plugin.id, async setup(ctx) {
    const { promise: stopping, resolve } = Promise.withResolvers();
    const hold = (moment) => moment === "${when}" && (console.log("holding a prompt"), stopping);
    async function prompt(input) {
      await hold("before");
      await ctx.session.prompt(input);
      await hold("after");
    }
    const cleanup = await plugin.setup({ ...ctx, session: { ...ctx.session, prompt } });
    console.log("set up");
    return () => Promise.all([cleanup(), setTimeout(resolve, 500)]);
  } };`;

/** Presses Send on one comment, and returns while that is held. */
async function sendHeld(t, when) {
  const projectDir = createRepo({ a: "1\n" }, { a: "2\n" }).dir;
  const configFiles = { "holding/index.js": holding(when) };
  const host = await startSignoff({ projectDir, plugins: ["./holding"], configFiles });
  t.after(host.close);
  const session = await host.newSession();
  const review = await host.review(session);
  await review.comment("Say it once.", "a", 1);
  const answer = review.decide("annotated").catch((error) => error);
  await until(() => host.log().includes("holding a prompt"), "the prompt");
  return { host, session, answer };
}

async function reopenAfterKill(t, killed, options) {
  await killed.stop("SIGKILL");
  const host = await startSignoff({ projectDir: killed.projectDir, root: killed.root, options });
  t.after(host.close);
  const { draft, notes } = await (await host.review(await host.newSession())).state();
  return { comments: draft.comments.map(({ comment }) => comment.body), notes: notes.join(" ") };
}

test("a reload lets a decision that is on its way finish", async (t) => {
  const { host, session, answer } = await sendHeld(t, "after");
  fs.appendFileSync(path.join(host.configDir, "holding/index.js"), "//\n");
  assert.deepEqual(await answer, { notes: [] });
  await until(() => host.log().split("set up").length > 2, "the reload");
  const { draft, round } = await (await host.review(session)).state();
  assert.deepEqual([draft.comments, round], [[], 2]);
});

for (const runtime of ["embedded", "cli"]) {
  test(`comments that arrived just before kill -9 are not offered again by the ${runtime} runtime`, async (t) => {
    const { host, session } = await sendHeld(t, "after");
    await until(() => host.model.turns().length === 1, "the turn");
    await host.wait(session);
    assert.deepEqual(await reopenAfterKill(t, host, { review: { runtime } }), { comments: [], notes: "" });
  });
}

test("comments that may not have arrived are kept, with a warning", async (t) => {
  const { host } = await sendHeld(t, "before");
  const { comments, notes } = await reopenAfterKill(t, host);
  assert.deepEqual(comments, ["Say it once."]);
  assert.match(notes, /cut off while sending/);
});
