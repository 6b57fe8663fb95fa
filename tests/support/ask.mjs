// Asking a review's session, as a script would.
import assert from "node:assert/strict";
import { until } from "./util.mjs";

/** Reads server-sent events into `events`. `ended` gives the last one. */
async function listen(url, init) {
  const response = await fetch(url, init);
  assert.equal(response.status, 200);
  const events = [];
  const read = async () => {
    let rest = "";
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + piece).split("\n\n");
      rest = blocks.pop();
      events.push(...blocks.filter((block) => block.startsWith("data: ")).map((block) => JSON.parse(block.slice(6))));
    }
  };
  // A review that closes cuts its connections.
  return {
    events,
    ended: read()
      .catch(() => {})
      .then(() => events.at(-1)),
  };
}

/** Starts a question. */
export async function ask(review, question, more = {}) {
  const body = JSON.stringify({ question, ...more });
  const headers = { "content-type": "application/json" };
  const { events, ended } = await listen(`${review.url}api/ask`, { method: "POST", headers, body });
  const text = () => events.map((event) => event.text ?? "").join("");
  return { events, ended, text, streamed: (part) => until(() => text().includes(part), `the text "${part}"`) };
}

/** Asks, and gives the last event. */
export const answer = async (...args) => (await ask(...args)).ended;

/** Waits until the panel would be told something that `holds`. */
export async function panelShows(review, holds) {
  const leave = new AbortController();
  const { events } = await listen(`${review.url}api/ask/events`, { signal: leave.signal });
  return until(() => events.find(holds), `the panel to show ${holds}`).finally(() => leave.abort());
}

/** A model's reply that streams `first`, and `rest` only after `release()`. */
export function held(first, rest = "") {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  async function* text() {
    yield first;
    await released;
    yield rest;
  }
  return { reply: () => ({ text: text() }), release };
}

/** How each of a session's turns ended. */
export async function outcomes(host, session) {
  return (await host.messages(session)).filter(({ type }) => type === "idle").map(({ outcome }) => outcome);
}

export const submitPlan = (content) => ({
  toolCalls: [{ name: "submit_plan", input: { edits: [{ start: 1, content }] } }],
});
