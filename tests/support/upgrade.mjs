// The user whose files are in tests/fixtures/stored. Stored files are found by the project's path, so that is fixed.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { startChecked } from "./check.mjs";
import { createRepo, gitEnv } from "./repo.mjs";
import { numberedLines } from "./reviewers.mjs";
import { signoff } from "./signoff.mjs";
import { checkout } from "./util.mjs";

export const home = "/tmp/signoff-upgrade";
export const project = path.join(home, "project");
export const fixtures = (release) => path.join(checkout, "tests/fixtures/stored", release);

/** What is kept of `home`. */
export const STORED = ["state/opencode-signoff", "project/docs/handoff", "own-config"];
export const SESSIONS = { approved: "ses_approved", reviewing: "ses_reviewing", planning: "ses_planning" };
export const CHECK = "grep -q right app.txt";
export const CONFIG = '// mine\n{ "theme": "dark" }\n';
export const appText = (changes) => numberedLines(30, { 2: "right", ...changes });

const FIRST_COMMIT = {
  "app.txt": numberedLines(30),
  "old.txt": "old\n",
  "app.test.js": 'it("works", () => {});\n',
  ".agents/.completion-check-command": CHECK,
};

/** An empty `home` but for the project's first commit, and `release` installed where every release is. */
export function createHome(release) {
  fs.rmSync(home, { recursive: true, force: true });
  fs.mkdirSync(project, { recursive: true });
  fs.cpSync(release, path.join(home, "package"), { recursive: true });
  const repo = createRepo(undefined, FIRST_COMMIT, project);
  repo.git("add", "-A");
  // Ledgers name this commit, so its id must always be the same.
  const dates = { GIT_AUTHOR_DATE: "2026-01-01T00:00Z", GIT_COMMITTER_DATE: "2026-01-01T00:00Z" };
  execFileSync("git", ["commit", "-q", "-m", "first"], { cwd: project, env: { ...process.env, ...gitEnv, ...dates } });
  return repo;
}

export async function startWithSessions() {
  const host = await startChecked({ root: home, plugins: [path.join(home, "package")] });
  for (const [name, id] of Object.entries(SESSIONS)) {
    await host.newSession(project, { id, title: name, agent: name === "planning" ? "plan" : "build" });
  }
  return host;
}

export function cli(...args) {
  const env = { XDG_STATE_HOME: path.join(home, "state"), OPENCODE_CONFIG_DIR: path.join(home, "own-config") };
  return signoff(args, { home, env, cwd: project, cli: path.join(home, "package/cli.js") });
}
