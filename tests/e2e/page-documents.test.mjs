// Documents and plans in the page.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  browserForTests,
  button,
  commentBox,
  commentOn,
  field,
  line,
  press,
  sees,
  selectText,
  send,
  write,
} from "../support/page.mjs";
import { cliReview } from "../support/signoff.mjs";
import { scratch, until, writeFiles } from "../support/util.mjs";

const open = await browserForTests();
const marked = (page, name) => page.evaluate((name) => [...(CSS.highlights.get(name) ?? [])].join("|"), name);
const isMarked = (page, name, text) => until(async () => (await marked(page, name)) === text, `${name}: ${text}`);

const GUIDE = `# Guide

Retry the call, and then retry the **whole
batch** once more.

1. First step

   \`\`\`js
   const limit = 3;
   \`\`\`

| Flag | Meaning |
|---|---|
| \`a\\|b\` | either one |

<script>document.title = "ran"</script>

[a link](javascript:document.title="ran")
${"\nFiller.\n".repeat(40)}
## Far below

The end.
`;

function folder(files) {
  const cwd = scratch("documents");
  writeFiles(cwd, files);
  return cwd;
}

test("text in a document can be commented on, replaced and struck out", async (t) => {
  const review = await cliReview(t, ["annotate", "guide.md"], { cwd: folder({ "guide.md": GUIDE }) });
  const page = await open(t, review, { viewport: { width: 1280, height: 1100 } });
  await sees(page.locator("li pre"), "const limit = 3;");
  await isMarked(page, "keyword", "const ");
  await sees(page.locator("td code"), "a|b");
  await sees(page, '<script>document.title = "ran"</script>');
  await page.getByText("a link").click();
  assert.match(await page.title(), /^Document review/);
  assert.equal(await button(page, "Approve").count(), 0, "only a gate offers Approve");

  await selectText(page, "retry the", "batch");
  await button(page.getByRole("toolbar"), "Comment").click();
  await write(page, "which batch?");
  await selectText(page, "3");
  await button(page, "Replace").click();
  assert.equal(await field(page, "Replacement").inputValue(), "3");
  await write(page, "5");
  await selectText(page, "either");
  await button(page, "Strike out").click();
  await until(async () => (await review.state()).draft.comments.length === 3, "three saved comments");
  await page.reload();
  await isMarked(page, "commented", "retry the |whole|batch");
  await isMarked(page, "struck", "3|either");

  await button(page.getByRole("navigation"), "Far below").click();
  assert.ok((await page.getByRole("heading", { name: "Far below" }).boundingBox()).y < 1100);
  await send(page);
  const { stdout } = await review.finished;
  assert.match(stdout, /guide\.md, lines 3-4\n+```\nretry the whole\nbatch\n```\n+which batch\?/);
  assert.match(stdout, /guide\.md, line 9\n+```\n3\n```\n+Replace the quoted text with:\n+```\n5\n```/);
  assert.match(stdout, /guide\.md, line 14\n+```\neither\n```\n+Remove the quoted text/);
});

test("a folder is one review, with search across it, and a gate can be approved", async (t) => {
  const cwd = folder({ "docs/a.md": "# A\n\nFirst.\n\nSecond.\n", "docs/b.txt": "one\ntwo\n", "docs/c.md": GUIDE });
  const review = await cliReview(t, ["annotate", "docs", "--gate"], { cwd });
  const page = await open(t, review);
  await sees(page, "Second.");
  await press(page, "j", "j", "Shift+J", "c");
  await write(page, "by keyboard");
  await press(page, "n");
  await commentOn(page, "docs/b.txt", 2, "plain text");
  await press(page, "/");
  await page.keyboard.type("the end");
  await isMarked(page, "current", "The end");

  await button(page, /^Comments/).click();
  await button(page, /by keyboard/).click();
  await sees(commentBox(page, "by keyboard"), "Comment on lines 3–5");
  await button(page, "Approve").click();
  await button(page, "Approve with notes").click();
  assert.match((await review.finished).stdout, /I approve.*First\.\nSecond\..*b\.txt, line 2.*plain text/s);
});

test("a revised plan opens on its changes, and can be read whole", async (t) => {
  const plan = (store) => `# Plan\n\nKeep sessions in ${store}.\n${"\nAnother step.\n".repeat(8)}\nThen ship it.\n`;
  const cwd = folder({ "plan.md": plan("memory") });
  const first = await cliReview(t, ["plan", "plan.md"], { cwd });
  const page = await open(t, first);
  await selectText(page, "memory");
  await press(page, "c");
  await write(page, "must outlive a restart");
  await send(page);
  await first.finished;

  writeFiles(cwd, { "plan.md": plan("SQLite") });
  const second = await cliReview(t, ["plan", "plan.md"], { cwd, home: first.home });
  const next = await open(t, second);
  const [{ path }] = (await second.state()).files;
  assert.equal(await line(next, path, 3).locator(".word").innerText(), "SQLite");
  await sees(commentBox(next, "must outlive a restart"), /^changed$/);
  await press(next, "/");
  await next.keyboard.type("ship it");
  await line(next, path, 21).locator(".found").waitFor();

  await button(next, "Rendered").click();
  await sees(next.locator(".markdown p"), "Keep sessions in SQLite.");
  await commentBox(next.locator(".markdown"), "must outlive a restart").waitFor();
  await button(next, "Approve").click();
  await button(next.getByRole("dialog"), "Approve").click();
  assert.match((await second.finished).stdout, /approve/i);
});
