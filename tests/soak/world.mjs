// The soak's host, which can be reloaded and killed, and the users who work in it.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { createRepo } from "../support/repo.mjs";
import { startSignoff } from "../support/signoff.mjs";
import { pkg, scratch, until } from "../support/util.mjs";

export const MAX_RETRIES = 2;
const PROJECTS = 5;
const SESSIONS_EACH = 10;

/** Numbers from 0 up to `limit`, the same for the same seed. */
export function seeded(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

function script({ last }) {
  const tool = (name, input) => ({ toolCalls: [{ name, input }] });
  const [, file, mark] = last.text.match(/^write (\S+) (\S+)/) ?? [];
  if (file) return tool("write", { path: file, content: `${mark}\n` });
  return last.text.startsWith("you are not yet finished") ? tool("shell", { command: "rm -f broken" }) : "Done.";
}

export class World {
  root = scratch("soak");
  projects = Array.from({ length: PROJECTS }, () => ({
    dir: createRepo({ a: "1\n" }, { a: "2\n" }).dir,
    sessions: [],
  }));
  done = { turns: 0, reviews: 0, reloads: 0, kills: 0 };
  /** The marks of the comments and the feedback that got a 200. */
  acknowledged = [];
  /** The comments that came back with a warning that they may have been sent. */
  warnedOf = new Set();
  ports = [];
  log = "";
  /** Odd while a fault is under way. */
  #faults = 0;
  #settled = Promise.resolve();
  #marks = 0;
  #opening = Promise.resolve();

  async start() {
    const check = { command: "sleep 0.02; test ! -e broken", maxRetries: MAX_RETRIES };
    this.host = await startSignoff({
      root: this.root,
      script,
      plugins: [{ package: "./probe", options: { check } }],
      configFiles: { "probe/index.js": fs.readFileSync(new URL("probe.js", import.meta.url), "utf8") },
      projectDir: this.projects[0].dir,
      // The host's undo snapshots would be most of the time taken.
      config: { snapshots: false },
      env: { SOAK_PLUGIN: pathToFileURL(path.join(pkg, "index.js")).href },
    });
    for (const { dir, sessions } of this.projects) {
      await this.host.plugins({ directory: dir, id: "signoff" });
      while (sessions.length < SESSIONS_EACH) sessions.push(await this.host.newSession(dir));
    }
  }

  async stop(signal) {
    await this.host.stop(signal);
    await this.host.model.stop();
    this.log += this.host.log();
  }

  #fault(kind, cause) {
    this.#faults++;
    this.#settled = cause().then(() => {
      this.done[kind]++;
      this.#faults++;
    });
    return this.#settled;
  }

  kill(whileDown) {
    return this.#fault("kills", () =>
      this.stop("SIGKILL")
        .then(whileDown)
        .then(() => this.start()),
    );
  }

  reload() {
    const setups = () => this.host.output.stdout.split("soak: set up").length;
    return this.#fault("reloads", async () => {
      const before = setups();
      fs.appendFileSync(path.join(this.host.configDir, "probe/index.js"), "//\n");
      await until(() => setups() >= before + PROJECTS, "the reload");
    });
  }

  /** Does a piece of work. It may fail only if a fault struck meanwhile, and is then not counted. */
  async attempt(kind, work) {
    while (this.#faults % 2 === 1) await this.#settled;
    const faults = this.#faults;
    try {
      await work();
      this.done[kind]++;
    } catch (error) {
      if (faults === this.#faults) throw error;
    }
  }

  mark() {
    return `mark-${++this.#marks}-`;
  }

  turn(session, random) {
    return this.host.turn(session, `write ${random(8) === 0 ? "broken" : `file${random(5)}`} ${this.mark()}`);
  }

  async review(session, comments) {
    // One at a time, as the ready file does not say whose review a line is.
    const opened = this.#opening.then(() => this.host.review(session));
    this.#opening = opened.catch(() => {});
    const review = await opened;
    this.ports.push(review.port);
    this.host.model.requests.length = 0;
    const { draft, notes } = await review.state();
    if (/cut off while sending/.test(notes)) for (const { comment } of draft.comments) this.warnedOf.add(comment.body);
    for (const mark of Array.from({ length: comments }, () => this.mark())) {
      await review.comment(`comment ${mark}`, "a", 1);
      this.acknowledged.push(mark);
    }
    const mark = this.mark();
    await review.decide("annotated", { feedback: `prompt ${mark}` });
    this.acknowledged.push(mark);
    await review.finished;
    await this.host.wait(session);
  }

  async weigh() {
    const mark = this.mark();
    await this.host.command(this.projects[0].sessions[0], "weigh", mark);
    return JSON.parse(await until(() => this.host.log().match(new RegExp(`${mark} (.*)\n`))?.[1], "the weight"));
  }
}
