// Runs in OpenCode's terminal client, and shows the plugin's passing messages as toasts.
// The definition mirrors `src/host/opencode2/notices.rs`.
const definition = { id: "signoff", methods: {}, events: { show: { schema: { type: "object" } } } };

export default {
  id: "signoff",
  /** @param {any} ctx */
  setup: (ctx) =>
    ctx.client.rpc?.(definition).events.on("show", (/** @type {any} */ event) => ctx.ui.toast.show(event.data)),
};
