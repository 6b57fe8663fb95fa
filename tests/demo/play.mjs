// Without a terminal, the demo plays the user's part too, and prints each step.
import { startSample } from "./sample.mjs";

const step = (text) => console.log(`\n== ${text}`);
const show = (text) => console.log(text.replace(/^/gm, "   "));

async function review(host, session) {
  step("/signoff-review opens the diff, with no model turn");
  const page = await host.review(session);
  show((await host.notices(session)).at(-1));
  show((await page.state()).files.map(({ status, path }) => `${status} ${path}`).join("\n"));

  step("The reviewer comments on a line and presses Send. The agent gets");
  await page.comment("A discount is a percentage.", "cart.mjs", 6);
  await page.decide("annotated");
  await host.wait(session);
  show(host.model.turns().at(-1).last.text);
}

async function plan(host) {
  step("The plan agent calls submit_plan, and the reviewer asks for a change. The agent gets");
  const session = await host.newSession(host.projectDir, { agent: "plan" });
  const first = await host.opening(() => host.prompt(session, "Plan the fix."));
  await first.comment("Which cases?", "Plan", 4);
  const second = await host.opening(() => first.decide("annotated"));
  show(host.model.turns().at(-1).last.text);

  step("The second version is approved. The agent gets");
  await second.decide("approved");
  await host.wait(session);
  show(host.model.turns().at(-1).last.text);
}

export async function play() {
  step("Starting real OpenCode on a scripted model, in a throwaway project and home");
  const host = await startSample();
  try {
    const session = await host.newSession(host.projectDir, { title: "Add discounts" });
    await plan(host);
    await review(host, session);
    step("That was the round trip. Run `npm start` in a terminal to try it yourself.");
  } finally {
    await host.close();
  }
}
