// The plugin. `front` is small and registers with the host; `engine` holds the features, is loaded once
// the host has started, and is replaced after a crash while the registrations stay.
import { load } from "./loader.js";

/** A new instance sets off a full garbage collection in the host, which is best had before anyone waits. */
const PRELOAD_MS = 1000;

/**
 * @param {(exports: any) => Function} start gives the function that takes the host's calls
 */
function engineOnDemand(start) {
  /** @type {Promise<{ instance: import("./loader.js").Instance, handle: Function }> | undefined} */
  let current;
  let stopped = false;
  // If this fails, so does the next call, which reports it.
  const preload = setTimeout(() => (current ??= boot()).catch(() => {}), PRELOAD_MS).unref();

  async function boot() {
    const instance = await load("engine");
    return { instance, handle: await instance.run(() => start(instance.exports)) };
  }

  /** @param {unknown[]} args */
  async function call(...args) {
    if (stopped) throw new Error("signoff was stopped or reloaded: run the command again.");
    const seen = current;
    const running = await seen?.catch(() => undefined);
    if (current === seen && (!running || running.instance.hasEnded())) current = boot();
    const { instance, handle } = await /** @type {NonNullable<typeof current>} */ (current);
    return instance.run(() => handle(...args));
  }

  async function stop() {
    stopped = true;
    clearTimeout(preload);
    const running = await current?.catch(() => undefined);
    // The engine's own timers, its deadline for this among them, do not keep the process alive.
    const keepAlive = setInterval(() => {}, 1 << 30);
    await running?.instance.run(() => running.handle("shutdown")).catch(() => {});
    clearInterval(keepAlive);
    running?.instance.stop();
  }

  return { call, stop };
}

export default {
  id: "signoff",
  /** OpenCode 2's entry. @param {any} ctx */
  async setup(ctx) {
    // OpenCode 1 calls this as well as `server`, with a preview of `ctx` that has no sessions.
    if (ctx.catalog && !ctx.session) return;
    // What `front` has registered and each `engine` needs.
    const shared = {};
    const engine = engineOnDemand((exports) => exports.start(ctx, shared));
    const front = await load("front");
    const stopFront = await front.run(() => front.exports.setup(ctx, shared, engine.call));
    return async () => {
      await engine.stop();
      stopFront();
      front.stop();
    };
  },
  /** OpenCode 1's entry. @param {object} input @param {unknown} options */
  async server(input, options) {
    const shared = {};
    const engine = engineOnDemand((exports) => exports.serve(input, options, shared));
    const front = await load("front");
    const hooks = await front.run(() => front.exports.hooks(options, shared, engine.call));
    return { ...hooks, dispose: () => engine.stop().then(front.stop) };
  },
};
