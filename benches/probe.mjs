// Measures a real host from the inside.
import path from "node:path";
import { scratch, writeFiles } from "../tests/support/util.mjs";

/** A plugin whose command writes down the longest stall since it was last run, and the most memory. */
export function probePlugin() {
  const directory = scratch("probe");
  const readings = path.join(scratch("readings"), "last.json");
  writeFiles(directory, {
    "index.js": `
      import fs from "node:fs";
      const STATS = "/proc/thread-self/schedstat", hasStats = fs.existsSync(STATS);
      const clocks = () => [performance.now(), hasStats ? fs.readFileSync(STATS, "latin1").split(" ")[1] / 1e6 : 0];
      let last = clocks(), stall = 0, own = 0, peak = 0;
      setInterval(() => {
        const now = clocks(), gap = now[0] - last[0];
        [stall, own, last] = [Math.max(stall, gap), Math.max(own, gap - (now[1] - last[1])), now];
      }, 1).unref();
      const sample = () => (peak = Math.max(peak, process.memoryUsage.rss()));
      setInterval(sample, 50).unref();
      async function execute({ prompt }) {
        const reading = { stall, own, peak: sample() };
        if (prompt.text === "collect") Bun.gc(true);
        await Bun.write(${JSON.stringify(readings)}, JSON.stringify({ ...reading, rss: process.memoryUsage.rss() }));
        [last, stall, own, peak] = [clocks(), 0, 0, 0];
      }
      export default {
        id: "probe",
        setup: async (ctx) => void (await ctx.command.transform((draft) => draft.add({ name: "probe", execute }))),
      };`,
  });
  return { directory, readings };
}
