// How long a chunk of the model's answer takes to reach the Ask panel.
//
// Real OpenCode, a scripted model, real Chromium. The model streams numbered words, 20 ms apart, and
// notes the time as it writes each. A MutationObserver in the page notes when each is first in the
// panel's DOM. Both read this machine's clock. The `cli` runtime has the bridge on HTTP between two
// processes; `embedded` is shown beside it. The first question warms up and is not counted.
import { launchBrowser } from "../tests/support/browser.mjs";
import { createRepo } from "../tests/support/repo.mjs";
import { startSignoff } from "../tests/support/signoff.mjs";
import { sleep } from "../tests/support/util.mjs";
import { median, report } from "./report.mjs";

const QUESTIONS = 4;
const WORDS = 100;
const GAP_MS = 20;

async function measure(browser, runtime) {
  const written = [];
  async function* words() {
    for (let word = 0; word < WORDS; word++) {
      yield `w${written.push(Date.now()) - 1} `;
      await sleep(GAP_MS);
    }
  }
  const projectDir = createRepo({ "a.js": "one\n" }, { "a.js": "two\n" }).dir;
  const host = await startSignoff({ projectDir, options: { review: { runtime } }, script: () => ({ text: words() }) });
  try {
    const review = await host.review(await host.newSession());
    const page = await browser.newPage();
    await page.goto(review.url);
    await page.getByRole("button", { name: "Ask", exact: true }).click();
    await page.getByRole("log").evaluate((log) => {
      window.shown = [];
      new MutationObserver(() => {
        for (const [, word] of log.textContent.matchAll(/w(\d+)/g)) window.shown[word] ??= Date.now();
      }).observe(log, { childList: true, subtree: true });
    });
    for (let question = 0; question < QUESTIONS; question++) {
      await page.getByLabel("Question", { exact: true }).fill("Why?");
      await page.getByRole("button", { name: "Send question" }).click();
      await page.getByRole("button", { name: "Add as comment" }).nth(question).waitFor();
    }
    const shown = await page.evaluate(() => window.shown);
    await page.close();
    await review.decide("dismissed");
    return written.map((time, word) => shown[word] - time).slice(WORDS);
  } finally {
    await host.close();
  }
}

const browser = await launchBrowser();
try {
  report("model's chunk to the page, over the bridge (median)", median(await measure(browser, "cli")), 60, "ms");
  report("model's chunk to the page, in process (median)", median(await measure(browser, "embedded")), 60, "ms");
} finally {
  await browser.close();
}
