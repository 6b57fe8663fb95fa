// A minimal host: it opens a review, and answers the page's questions.
//   node bridge-host.mjs signoff annotate README.md
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Put your agent here. */
async function* think(prompt) {
  yield "You asked: ";
  yield prompt.split("\n").at(-1);
}

const [program, ...args] = process.argv.slice(2);
const token = randomBytes(32).toString("base64url");
const directory = mkdtempSync(join(tmpdir(), "host-"));
const ready = join(directory, "ready.jsonl");
writeFileSync(ready, "");
const bridge = { SIGNOFF_SESSION_BRIDGE_TOKEN: token, SIGNOFF_SESSION_BRIDGE_HOST: "script" };
const env = { ...process.env, ...bridge, SIGNOFF_READY_FILE: ready };
spawn(program, args, { env, stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
process.on("exit", () => rmSync(directory, { recursive: true }));

while (!readFileSync(ready, "utf8").endsWith("\n")) await sleep(50);
const { port } = JSON.parse(readFileSync(ready, "utf8"));
const headers = { authorization: `Bearer ${token}` };
const post = (route, body) =>
  fetch(`http://127.0.0.1:${port}/api/ai/bridge/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
const tell = async (event) => (await post("event", event)).ok;

async function answer({ askId, text: prompt }) {
  let answer = "";
  if (!(await tell({ type: "started", askId }))) return;
  for await (const text of think(prompt)) {
    answer += text;
    if (!(await tell({ type: "delta", askId, text }))) return; // 409: it was stopped
  }
  await tell({ type: "done", askId, answer });
}

const seen = new Set();
for (let reply = {}; !reply.closing; ) {
  const response = await post("poll", { status: "ready", interruptible: false }).catch(() => null);
  reply = response?.ok ? await response.json() : { closing: true, commands: [] };
  for (const { type, askId, text } of reply.commands) {
    if (type === "cancel") await tell({ type: "error", askId, code: "aborted" });
    if (type === "ask" && !seen.has(askId)) answer({ askId, text }).catch(console.error);
    seen.add(askId);
  }
}
