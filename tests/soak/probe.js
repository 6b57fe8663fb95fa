// Wraps the plugin inside the host, to count its set-ups and weigh its wasm instances.
const { default: plugin } = await import(process.env.SOAK_PLUGIN);

if (!globalThis.soakMemories) {
  globalThis.soakMemories = [];
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...args) => {
    const instance = await instantiate(...args);
    if (instance.exports?.__wbindgen_start) globalThis.soakMemories.push(new WeakRef(instance.exports.memory));
    return instance;
  };
}

async function weigh({ prompt }) {
  // Finalizers run between collections, and free what the next one collects.
  for (let pass = 0; pass < 3; pass++) {
    Bun.gc(true);
    await Bun.sleep(100);
  }
  const live = globalThis.soakMemories.flatMap((memory) => memory.deref() ?? []);
  const wasm = live.reduce((sum, memory) => sum + memory.buffer.byteLength, 0);
  console.log(
    `${prompt.text} ${JSON.stringify({ instances: live.length, wasm, heap: process.memoryUsage().heapUsed })}`,
  );
}

export default {
  id: plugin.id,
  async setup(ctx) {
    const cleanup = await plugin.setup(ctx);
    await ctx.command.transform((draft) => draft.add({ name: "weigh", execute: weigh }));
    console.log("soak: set up");
    return cleanup;
  },
};
