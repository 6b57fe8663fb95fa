// The completion check's loop on each release of OpenCode, under `opencode run`, and across a crash.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { checkedSession, fence, NOT_FINISHED, shell, startChecked, write } from "../support/check.mjs";
import { startOpenCode1, VERSIONS_1 } from "../support/opencode1.mjs";
import { VERSIONS } from "../support/programs.mjs";
import { createRepo } from "../support/repo.mjs";
import { until, writeFiles } from "../support/util.mjs";

const CHECK = 'test -e fixed || { echo "not there"; echo sorry >&2; exit 1; }';
const FAILURE = `${NOT_FINISHED}\n\nstdout:\nnot there\n\nstderr:\nsorry`;

async function start(t, options) {
  const host = await startChecked(options);
  t.after(host.close);
  return { host, repo: createRepo({ "a.txt": "a" }, {}, host.projectDir) };
}

for (const version of VERSIONS) {
  test(`on ${version}, one failure gives one re-prompt, in the right session, after the right turns`, async (t) => {
    const { host, repo } = await start(t, { version });
    const neighbours = [await checkedSession(host), await checkedSession(host, { repo })];
    const session = await checkedSession(host, { repo });
    for (const neighbour of neighbours) await neighbour.turn("hello");

    host.plan = ["done", write("fixed", "")];
    await host.command(session.id, "completion-check-command", `Fix it.\n${fence(session.counted(CHECK), "bash")}`);
    assert.match(await session.notice(/^Check passed/), /attempt 2 of 11/);
    await session.notice(/^Check failed \(attempt 1 of 11/);
    assert.match((await session.prompts())[0], /^Fix it\..*test -e fixed/s);
    assert.deepEqual([await session.retries(), session.runs()], [[FAILURE], 2]);
    for (const neighbour of neighbours) assert.deepEqual(await neighbour.prompts(), ["hello"]);

    // None of these may run the check. The run that follows shows that they have all been dealt with.
    await session.order(session.counted("echo last"));
    await session.turn("refused", { status: 400 });
    const stuck = {};
    host.plan = [() => new Promise((resolve) => (stuck.resolve = resolve))];
    await host.prompt(session.id, "interrupted");
    await until(() => host.plan.length === 0, "the model to be called");
    await host.interrupt(session.id);
    await host.wait(session.id);
    stuck.resolve("late");
    await host.api("POST", `/session/${session.id}/compact`, {});
    await host.wait(session.id);
    const job = `until test -e ${session.notes}/go; do sleep 0.05; done`;
    await session.turn("background", shell(job, { background: true }));
    await session.order("status");
    await session.notice(/set in this session/);
    assert.equal(session.runs(), 2);
    writeFiles(session.notes, { go: "" });
    await session.notice(/^Check passed.*echo last/);
    assert.equal(session.runs(), 3);
  });
}

test("`opencode run` waits for the whole loop; a template replaces the opening prompt", async (t) => {
  const { host } = await start(t, { options: { check: { template: "Custom: {{arguments}}" } } });
  await host.stop();
  host.plan = ["done", write("fixed", ""), "all fixed"];
  const prompt = `Fix "it".\n/completion-check-command\n${fence(CHECK)}`;
  const running = promisify(execFile)(host.binary, ["run", "--standalone", prompt], {
    cwd: host.projectDir,
    env: host.env,
  });
  running.child.stdin.end();
  assert.match((await running).stdout, /all fixed/);
  const [opening, retry] = host.model.turns().map(({ last }) => last.text);
  assert.deepEqual([opening, retry], [`Custom: Fix "it".\n\n${fence(CHECK)}`, FAILURE]);
  const sessions = path.join(host.stateDir, "sessions");
  const ledger = JSON.parse(fs.readFileSync(path.join(sessions, fs.readdirSync(sessions)[0], "ledger.json")));
  assert.equal(ledger.check.verdict.passed, true);
});

test("with trustProject a project's check runs unasked", async (t) => {
  const { host, repo } = await start(t, { options: { check: { trustProject: true } } });
  repo.write({ ".agents/.completion-check-command": "echo project" });
  const session = await checkedSession(host, { repo });
  await session.turn("go", shell("true"));
  assert.equal(session.verdict().output, "stdout:\nproject");
});

for (const [version, startHost, flags] of [
  // OpenCode 2 shows its server's stderr only on request.
  [VERSIONS.at(-1), startChecked, ["--standalone", "--print-logs"]],
  [VERSIONS_1[0], startOpenCode1, []],
]) {
  test(`on ${version}, \`opencode run\` says that it has cut the check short`, async (t) => {
    const host = await startHost({ version });
    t.after(host.close);
    await host.stop();
    const running = promisify(execFile)(host.binary, ["run", ...flags, "Fix it.\n/signoff-check sleep 999"], {
      cwd: host.projectDir,
      env: host.env,
    });
    running.child.stdin.end();
    assert.match((await running).stderr, /before the check had finished/);
  });
}

test("a crash, the timeout and a shutdown leave no process; the check and its verdict survive", async (t) => {
  const { host, repo } = await start(t, { options: { check: { command: "echo option" } } });
  const session = await checkedSession(host, { repo });
  repo.write({ ".agents/.completion-check-command": "false" });
  await session.turn("go", shell("true"));
  assert.equal(session.verdict().output, "stdout:\noption");
  await session.order(session.endless);
  await session.order("run");
  await session.started();
  await host.stop("SIGKILL");
  await session.killed();

  const again = await startChecked({ root: host.root, options: { maxRetries: 0, check: { timeoutSeconds: 2 } } });
  t.after(again.close);
  const notice = (pattern) =>
    until(async () => (await again.notices(session.id)).some((text) => pattern.test(text)), `notice ${pattern}`);
  await again.command(session.id, "signoff-check", "status");
  await notice(/sleep 999.*Check passed.*echo option/s);
  const pids = path.join(session.notes, "pids");
  fs.rmSync(pids);
  await again.turn(session.id, "go");
  await notice(/attempt 1 of 1,.*timed out after 2 seconds\nStopped: out of retries/s);
  await session.killed();
  assert.equal(again.model.turns().length, 1);

  fs.rmSync(pids);
  await again.command(session.id, "signoff-check", "run");
  await session.started();
  await again.stop();
  await session.killed();
});
