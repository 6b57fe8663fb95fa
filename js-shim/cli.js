#!/usr/bin/env node
import { load } from "./loader.js";

const engine = await load("engine");
// Our waits never keep a process alive, so this one does until the command ends.
setInterval(() => {}, 1 << 30);
for (const [signal, code] of Object.entries({ SIGHUP: 129, SIGINT: 130, SIGTERM: 143 })) {
  process.on(signal, () => exit(code));
}
// A reader that has gone, as with `| head`, is not our failure.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

/** @param {number} code */
function exit(code) {
  engine.stop();
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

engine
  .run(() => engine.exports.cli(process.argv.slice(2)))
  .then(exit, (error) => {
    console.error(error.message);
    exit(1);
  });
