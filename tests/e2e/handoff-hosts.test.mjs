// Handoffs on each host, under `opencode run`, and across a crash.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import {
  holding,
  lastSystem,
  latestFile,
  read,
  reply,
  section,
  shell,
  status,
  tool,
  work,
  write,
} from "../support/handoff.mjs";
import { onPath, VERSIONS } from "../support/programs.mjs";
import { createRepo, gitEnv } from "../support/repo.mjs";
import { startSignoff } from "../support/signoff.mjs";
import { scratch, until, writeFiles } from "../support/util.mjs";

async function start(t, options) {
  const host = await startSignoff({ env: gitEnv, ...options });
  t.after(() => host.close());
  return host;
}

const patch = (...lines) => tool("patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

for (const version of VERSIONS) {
  test(`OpenCode ${version} writes a handoff, points to it and archives it`, async (t) => {
    const { dir } = createRepo({ "src/a.ts": "a\n" });
    const host = await start(t, { version, projectDir: dir, modelID: "gpt-5" });
    const session = await host.newSession(dir, { title: undefined });
    const edits = patch("*** Update File: src/a.ts", "@@", "-a", "+b", "*** Add File: src/b.ts", "+b");
    await work(host, session, "add b", edits, shell('git commit -am "Change a"'), "Added.");
    const text = await holding(latestFile(dir), "Mock title");
    assert.equal(
      text.replace(/updated: \d{4}-.*Z/, "updated: TIME").replace(/in \d+ \| out \d+ (.*)\$0\.\d{3}/, "TOKENS $1COST"),
      `# Handoff: ${path.basename(dir)} (auto)

- updated: TIME
- session: ${session}
- cwd: ${dir}
- resume: \`opencode -s ${session} -c\`

## goal
Mock title

## done
- src · 2 files
- run \`git commit -am "Change a"\`

## open
- src/b.ts

## pointers
- src/b.ts
- src/a.ts

## git
branch: main
?? src/b.ts

## usage
TOKENS | reasoning 0 | COST | mock/gpt-5 | succeeded

## next
- last request: add b
- agent said: Added.
`,
    );
    assert.match(text, /^in [34]00 \| out [34]0 /m);

    await work(host, await host.newSession(), "hi");
    assert.match(lastSystem(host), new RegExp(`earlier session \\(${session}\\).*had not changed since`));
    await host.deleteSession(session);
    const day = text.match(/updated: (.{10})/)[1];
    await holding(path.join(dir, "docs/handoff", `${path.basename(dir)}-${day}-${session.slice(-8)}.md`), "Added.");
  });
}

test("`opencode run` leaves a handoff, in the directory that the option names", async (t) => {
  const [{ dir }, elsewhere] = [createRepo({ ".opencode/handoff.json": { dir: "unused" } }), scratch("elsewhere")];
  const host = await start(t, { projectDir: dir, options: { dir: elsewhere, handoff: { resume: "off" } } });
  await host.stop();
  writeFiles(elsewhere, { "LATEST.md": "# Handoff\nAn earlier one.\n" });
  reply(host, write("src/a.ts"), "Written.");
  // OpenCode's last signal to its children hits our `git status` only now and then; here it always does.
  const bin = scratch("bin");
  const killedOnce = `case "$*" in *porcelain=v2*) mkdir '${bin}/ran' 2>/dev/null && kill -TERM $$;; esac`;
  fs.writeFileSync(path.join(bin, "git"), `#!/bin/sh\n${killedOnce}\nexec '${onPath("git")}' "$@"\n`, { mode: 0o755 });
  const env = { ...host.env, PATH: bin + path.delimiter + host.env.PATH };
  const options = { cwd: dir, env, stdio: "ignore" };
  assert.deepEqual(await once(spawn(host.binary, ["run", "--standalone", "go"], options), "exit"), [0, null]);
  const text = read(path.join(elsewhere, "LATEST.md"));
  assert.deepEqual(section(text, "next"), ["- last request: go", "- agent said: Written."]);
  assert.deepEqual(section(text, "git"), ["branch: main", "?? src/a.ts"]);
  assert.match(section(text, "usage")[0], /succeeded$/);
  assert.doesNotMatch(lastSystem(host), /earlier session/);
});

test("with handoffs off, /signoff and pruning work; turned on, earlier work counts and survives a crash", async (t) => {
  const [{ dir }, root] = [createRepo({ "a.txt": "" }), scratch("host")];
  const state = (name) => path.join(root, "state/opencode-signoff/sessions", name);
  const old = {
    "ses_old/ledger.json": { version: 1 },
    "ses_old/check.log": "",
    "ses_unsent/ledger.json": { version: 1, unsent: { "Code review": 2 } },
    "ses_unsent/check.log": "",
    "ses_busy/ledger.json": { version: 1 },
  };
  writeFiles(state(""), { ...old, "ses_busy/check.log": "new" });
  const longAgo = new Date(Date.now() - 31 * 86_400_000);
  for (const name of Object.keys(old)) fs.utimesSync(state(name), longAgo, longAgo);

  const off = await start(t, { root, projectDir: dir, options: { handoff: false } });
  const session = await off.newSession();
  reply(off, write("before/a.ts"));
  await off.turn(session, "begin");
  assert.match(await status(off, session), /^Plan: none submitted\nCheck: not run.*\nReview: not .*\nHandoff: off$/);
  await until(() => !fs.existsSync(state("ses_unsent/check.log")), "the pruning");
  assert.deepEqual(
    Object.keys(old).filter((name) => fs.existsSync(state(name))),
    ["ses_unsent/ledger.json", "ses_busy/ledger.json"],
  );
  assert.ok(!fs.existsSync(path.join(dir, "docs")));
  await off.stop();

  const options = { handoff: { resume: "full" } };
  const crashing = await start(t, { root, projectDir: dir, options });
  reply(crashing, write("during/b.ts"), () => new Promise(() => {}));
  await crashing.prompt(session, "carry on");
  await holding(state(`${session}/ledger.json`), "during/b.ts");
  await crashing.stop("SIGKILL");
  // What a crash in the middle of a write would leave.
  const torn = `${latestFile(dir)}.0badf00d.tmp`;
  const lock = createHash("sha256").update(path.dirname(torn)).digest("hex").slice(0, 32);
  writeFiles("/", { [torn]: "# Hand", [state(`../handoff/locks/${lock}`)]: String(crashing.pid) });

  const host = await start(t, { root, projectDir: dir, options });
  await work(host, await host.newSession(), "what happened?");
  const told = lastSystem(host);
  assert.deepEqual(section(told, "done"), ["- before", "- during"]);
  assert.match(told, /\| cut off\n.*last request: carry on\n- ended: OpenCode stopped in the middle/s);
  assert.ok(!fs.existsSync(torn));
  await until(() => fs.readdirSync(state("../handoff/locks")).length === 0, "the lock to go");
});
