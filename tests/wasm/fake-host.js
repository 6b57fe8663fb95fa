// A `ctx` with OpenCode 2's rules for commands: transforms are stored and replayed in order when the
// list is next read, the last `add` of a name wins, and a transform that throws disables the plugin.
({ draft = "current", lists = "wrapped", events = true, transform = "works" }) => {
  const transforms = [];
  const queue = [];
  let commands;
  let wake = () => {};
  const host = { disabled: false, reloads: 0, listings: 0, touchedOldDraft: false };

  function changed() {
    commands = undefined;
    queue.push({ type: "command.updated" });
    wake();
  }

  function replay() {
    if (commands) return commands;
    commands = new Map();
    const touch = () => (host.touchedOldDraft = true);
    const old = { list: () => [], get: () => undefined, update: touch, remove: touch };
    const current = { add: (command) => commands.set(command.name, command) };
    const throwing = { add: () => JSON.parse("") };
    for (const edit of transforms) {
      try {
        edit({ old, current, throwing }[draft]);
      } catch {
        host.disabled = true;
      }
    }
    return commands;
  }

  async function register(edit) {
    transforms.push(edit);
    changed();
    return { dispose: async () => void transforms.splice(transforms.indexOf(edit), 1) };
  }

  async function* subscribe() {
    for (;;) {
      while (queue.length > 0) yield queue.shift();
      await new Promise((resolve) => (wake = resolve));
    }
  }

  const shaped = (data) => ({ wrapped: { location: {}, data }, bare: data, unreadable: { items: data } })[lists];
  const addStubs = (editor) => {
    for (const name of ["signoff-review", "plannotator-last", "review-pr"]) editor.add({ name, description: "stub" });
  };
  const key = lists === "bare" ? "id" : "name";

  return Object.assign(host, {
    ctx: {
      command: {
        transform: { works: register, rejects: () => Promise.reject(new Error("no")) }[transform],
        async list() {
          host.listings++;
          return shaped([...replay().values()].map(({ name, description }) => ({ [key]: name, description })));
        },
        async reload() {
          host.reloads++;
          changed();
          // The limit only keeps a broken bound from hanging the test.
          if (host.hasRival && host.reloads < 100) await register(addStubs);
        },
      },
      agent: {
        list: async () =>
          shaped([
            { id: "build", name: "Build" },
            { name: "explore", mode: "subagent" },
          ]),
      },
      event: events ? { subscribe } : undefined,
    },
    loadStubs: () => register(addStubs),
    reloadConfig: changed,
    transformCount: () => transforms.length,
    owner(name) {
      const command = replay().get(name);
      return command && (command.execute ? "plugin" : "stub");
    },
  });
};
