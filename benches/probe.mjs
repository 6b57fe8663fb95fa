// Measures a real host from the inside.
import path from "node:path";
import { scratch, writeFiles } from "../tests/support/util.mjs";

/**
 * A plugin whose command writes down, since it was last run: the longest gap of a 1 ms timer (`stall`), the same without
 * the wait for a core (`own`), and the most memory (`peak`). Listed before signoff, it also gives the most time that
 * signoff's wasm, with all that it calls, took of one such gap (`inWasm`).
 */
export function probePlugin() {
  const directory = scratch("probe");
  const readings = path.join(scratch("readings"), "last.json");
  writeFiles(directory, {
    "index.js": `
      import fs from "node:fs";
      const STATS = "/proc/thread-self/schedstat", hasStats = fs.existsSync(STATS);
      const clocks = () => [performance.now(), hasStats ? fs.readFileSync(STATS, "latin1").split(" ")[1] / 1e6 : 0];
      let last = clocks(), stall = 0, own = 0, peak = 0, inWasm = 0, wasmMs = 0, depth = 0;
      const timed = (entry) => (...args) => {
        const began = depth++ === 0 && performance.now();
        try { return entry(...args); } finally { if (--depth === 0) wasmMs += performance.now() - began; }
      };
      const { instantiate } = WebAssembly;
      WebAssembly.instantiate = async (...args) => {
        const made = await instantiate(...args);
        if (!made.exports?.__wbindgen_malloc) return made;
        const wrap = ([name, value]) => [name, typeof value === "function" ? timed(value) : value];
        return { exports: Object.fromEntries(Object.entries(made.exports).map(wrap)) };
      };
      setInterval(() => {
        const now = clocks(), gap = now[0] - last[0], running = gap - (now[1] - last[1]);
        [stall, own, inWasm] = [Math.max(stall, gap), Math.max(own, running), Math.max(inWasm, Math.min(running, wasmMs))];
        [last, wasmMs] = [now, 0];
      }, 1).unref();
      const sample = () => (peak = Math.max(peak, process.memoryUsage.rss()));
      setInterval(sample, 50).unref();
      async function execute({ prompt }) {
        const reading = { stall, own, inWasm, peak: sample() };
        if (prompt.text === "collect") Bun.gc(true);
        await Bun.write(${JSON.stringify(readings)}, JSON.stringify({ ...reading, rss: process.memoryUsage.rss() }));
        [last, stall, own, inWasm, peak] = [clocks(), 0, 0, 0, 0];
      }
      export default {
        id: "probe",
        setup: async (ctx) => void (await ctx.command.transform((draft) => draft.add({ name: "probe", execute }))),
      };`,
  });
  return { directory, readings };
}
