// Has a built release write each kind of stored file, for tests/e2e/upgrade.test.mjs.
// Usage: node tests/support/record-stored.mjs PACKAGE_DIRECTORY NAME
import fs from "node:fs";
import path from "node:path";
import { shell, tool, write } from "./check.mjs";
import { holding, latestFile } from "./handoff.mjs";
import {
  appText,
  CONFIG,
  cli,
  createHome,
  fixtures,
  home,
  project,
  SESSIONS,
  STORED,
  startWithSessions,
} from "./upgrade.mjs";
import { until, writeFiles } from "./util.mjs";

const [release, name] = process.argv.slice(2);
createHome(release);
writeFiles(home, { "own-config/opencode.jsonc": CONFIG });
await cli("install", "--stubs");

const host = await startWithSessions();
const submit = (content) => tool("submit_plan", { edits: [{ start: 1, content }] });
const noticed = (session, start) =>
  until(async () => (await host.notices(session)).some((text) => text.startsWith(start)));
async function decide(session, review, decision) {
  await review.decide(decision);
  await review.finished;
  await host.wait(session);
}

host.plan = [submit("# Plan\n\nUse a list.\n\nThen test it.\n")];
const plan = await host.opening(() => host.prompt(SESSIONS.planning, "Plan it"));
await plan.comment("Too slow.", "Plan", 3);
await decide(SESSIONS.planning, plan, "annotated");

await host.command(SESSIONS.approved, "signoff-check", "trust");
await host.command(SESSIONS.approved, "signoff-check", "trust");
host.plan = [write("app.txt", appText()), write("new.txt", "new\n"), shell("rm old.txt")];
await host.turn(SESSIONS.approved, "Make it right");
await noticed(SESSIONS.approved, "Check passed");
await decide(SESSIONS.approved, await host.review(SESSIONS.approved), "approved");

const sent = await host.review(SESSIONS.reviewing);
await sent.comment("Say why.", "app.txt", 2);
await decide(SESSIONS.reviewing, sent, "annotated");
await host.command(SESSIONS.reviewing, "signoff-check", "test ! -e app.test.js || ! echo 'error: broken'");
await host.command(SESSIONS.reviewing, "signoff-check", "run");
await noticed(SESSIONS.reviewing, "Check failed");
await host.command(SESSIONS.approved, "signoff-handoff");
await holding(latestFile(project), `- session: ${SESSIONS.approved}`);

const unsent = await host.review(SESSIONS.reviewing);
unsent.finished.catch(() => {});
await unsent.comment("Not sent yet: naïve 日本語", "new.txt", 1);
await unsent.call("api/draft", { type: "viewed", path: "app.txt", viewed: true });
await host.close();

fs.rmSync(fixtures(name), { recursive: true, force: true });
for (const part of STORED) fs.cpSync(path.join(home, part), path.join(fixtures(name), part), { recursive: true });
fs.rmSync(home, { recursive: true });
