// `npm run soak [SEED]`: weeks of use in minutes, on real OpenCode 2 and Linux. Five projects work side by
// side, first undisturbed, then through plugin reloads, then through kill -9.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { isClosed, sleep, until } from "../support/util.mjs";
import { MAX_RETRIES, seeded, World } from "./world.mjs";

const seed = Number(process.argv[2] ?? 1);
const world = new World();
const faultDice = seeded(seed);
const dice = world.projects.map((_, index) => seeded(seed * 1000 + index));
const megabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`;
setTimeout(() => assert.fail("the soak did not end in 40 minutes"), 40 * 60_000).unref();

/** Works until there are `turns` turns and a fifth as many reviews, with `faults` spread over that time. */
async function work(turns, faults = 0, strike = () => {}) {
  const first = world.done.turns;
  let struck = 0;
  async function user({ sessions }, index) {
    const random = dice[index];
    while (world.done.turns < turns || world.done.reviews < turns / 5 || struck < faults) {
      const session = sessions[random(sessions.length)];
      if (world.done.reviews < world.done.turns / 5)
        await world.attempt("reviews", () => world.review(session, random(4)));
      await world.attempt("turns", () => world.turn(session, random));
    }
  }
  async function saboteur() {
    for (; struck < faults; struck++) {
      await until(() => world.done.turns >= first + ((turns - first) * struck) / faults, "progress", 300_000);
      await sleep(faultDice(400));
      await strike();
    }
  }
  await Promise.all([saboteur(), ...world.projects.map(user)]);
}

async function weigh(when) {
  const weight = await world.weigh();
  const { instances, wasm, heap } = weight;
  console.log(
    `${when}: ${instances} wasm instances, ${megabytes(wasm)}; the host's whole heap ${megabytes(heap)}`,
    world.done,
  );
  return weight;
}

/** Every process that the host started has its home in its environment. */
function leftProcesses() {
  const isOurs = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/environ`, "latin1").includes(`HOME=${world.root}\0`);
    } catch {
      return false;
    }
  };
  return fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isOurs(name));
}

async function inspectWhileDown() {
  await until(() => leftProcesses().length === 0, "the host's children to end", 10_000);
  for (const port of world.ports.splice(0)) assert.ok(await isClosed(port), `port ${port} is still open`);
  for (const name of fs.readdirSync(world.host.stateDir, { recursive: true })) {
    assert.doesNotMatch(name, /set-aside/);
    if (name.endsWith(".json"))
      assert.ok(JSON.parse(fs.readFileSync(path.join(world.host.stateDir, name), "utf8")).version);
  }
  for (const { dir } of world.projects) {
    assert.match(
      fs.readFileSync(path.join(dir, "docs/handoff/LATEST.md"), "utf8"),
      /^# Handoff[\s\S]*## usage\n[\s\S]*\n$/,
    );
  }
}

async function inspectSessions() {
  const everything = [];
  for (const session of world.projects.flatMap(({ sessions }) => sessions)) {
    const delivered = (await world.host.api("GET", `/session/${session}/context`)).filter(
      ({ type }) => type === "user",
    );
    const prompts = [...delivered, ...(await world.host.inbox(session)).map(({ payload }) => payload)].map(
      ({ text }) => text,
    );
    const retries = prompts.map((text) => (text.startsWith("you are not yet finished") ? "r" : " ")).join("");
    assert.ok(!retries.includes("r".repeat(MAX_RETRIES + 1)), "more re-prompts than maxRetries");
    everything.push(...prompts);
  }
  const text = everything.join("\n");
  const times = (mark) => text.split(mark).length - 1;
  assert.deepEqual(
    world.acknowledged.filter((mark) => times(mark) === 0),
    [],
    "acknowledged, but lost",
  );
  assert.deepEqual(
    text.match(/prompt mark-\d+-/g).filter((mark) => times(mark) > 1),
    [],
    "sent twice",
  );
  const offeredAgain = new Set(text.match(/comment mark-\d+-/g).filter((mark) => times(mark) > 1));
  assert.deepEqual(
    [...offeredAgain].filter((body) => !world.warnedOf.has(body)),
    [],
    "offered again with no warning",
  );
  console.log(
    `${world.acknowledged.length} acknowledged writes all arrived; ${offeredAgain.size} comments came back after a fault, with a warning, and were sent again`,
  );
}

await world.start();
try {
  await work(200);
  const warm = await weigh("warm");
  await work(500);
  const steady = await weigh("steady");
  await work(750, 100, () => world.reload());
  const reloaded = await weigh("reloaded");
  await work(1000, 20, () => world.kill(inspectWhileDown));
  // What a fault cut short is still in the drafts, and one more review sends it.
  for (const { sessions } of world.projects) await world.review(sessions[0], 0);
  await weigh("killed");
  await inspectSessions();
  await world.stop();
  await inspectWhileDown();
  assert.deepEqual(world.log.match(/(signoff crashed|uncaught exception|unhandled rejection).*/g) ?? [], []);
  for (const { wasm } of [steady, reloaded]) assert.ok(wasm <= warm.wasm * 1.1, "the plugin's memory grew");
  console.log(`soak: passed with seed ${seed}`);
} finally {
  await world.stop();
}
