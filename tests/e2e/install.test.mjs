import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { VERSIONS_1 } from "../support/opencode1.mjs";
import { VERSIONS } from "../support/programs.mjs";
import { createRepo } from "../support/repo.mjs";
import { createUser, tree } from "../support/user.mjs";
import { pkg, writeFiles } from "../support/util.mjs";

const entry = JSON.stringify(pkg);

async function succeeds(running) {
  const { code, stdout, stderr } = await running;
  assert.equal(code, 0, stderr);
  return stdout;
}

test("with no OpenCode and no config, install writes version 2's key, and uninstall leaves nothing", async () => {
  const user = createUser();
  const { stderr } = await user.run(["install"]);
  assert.match(stderr, /no `opencode` on your PATH\. Installing for OpenCode 2/);
  assert.deepEqual(JSON.parse(user.read()).plugins, [pkg]);
  assert.deepEqual(Object.keys(tree(user.configDir)), ["opencode.json"]);
  await succeeds(user.run(["uninstall"]));
  assert.equal(fs.existsSync(path.join(user.root, "config")), false);
  assert.match(await succeeds(user.run(["uninstall"])), /is not installed/);
});

test("the key is the one that the OpenCode on the PATH reads, in the file that has it", async () => {
  const files = { "opencode.jsonc": "{}", "opencode.json": '{"plugin": ["a"], "plugins": ["b"]}' };
  for (const [version, expected] of [
    [VERSIONS_1[0], { plugin: ["a", pkg], plugins: ["b"] }],
    [VERSIONS[0], { plugin: ["a"], plugins: ["b", pkg] }],
  ]) {
    const user = createUser({ version, files });
    await succeeds(user.run(["install"]));
    assert.deepEqual(JSON.parse(user.read()), expected);
    assert.equal(fs.existsSync(path.join(user.configDir, "commands")), false, "this host needs no stubs");
  }
});

test("a config as people save it gains one line, once, and is restored byte for byte", async () => {
  const lines = ["\ufeff// mine", "{", '\t"plugins": [', '\t\t"other", // why', "\t],", "}", ""];
  const user = createUser({ files: { "dotfiles/config": lines.join("\r\n") } });
  const [link, target] = ["opencode.jsonc", "dotfiles/config"].map((name) => path.join(user.configDir, name));
  fs.symlinkSync(target, link);
  fs.chmodSync(target, 0o660);
  const before = tree(user.configDir);

  await succeeds(user.run(["install"]));
  assert.match(await succeeds(user.run(["install"])), /^Already in/);
  assert.equal(user.read("opencode.jsonc"), lines.toSpliced(4, 0, `\t\t${entry},`).join("\r\n"));
  assert.ok(fs.lstatSync(link).isSymbolicLink());
  assert.equal(fs.statSync(target).mode & 0o777, 0o660);
  await succeeds(user.run(["uninstall"]));
  assert.deepEqual(tree(user.configDir), before);
});

test("uninstall keeps what the user has set since, and prints the options that it takes out", async () => {
  const user = createUser();
  await succeeds(user.run(["install"]));
  writeFiles(user.configDir, {
    "opencode.json": `{"model": "a/b", "plugins": [{"package": ${entry}, "options": {"pr": false}}]}`,
  });
  assert.match(await succeeds(user.run(["uninstall"])), /"options":\{"pr":false\}/);
  assert.equal(user.read(), '{"model": "a/b"}');
});

test("an entry for a package that has moved is pointed at this one, with its options", async () => {
  const config = (directory) => `{"plugins": [{"package": ${directory}, "options": {"pr": false}}]}`;
  const user = createUser({ files: { "opencode.json": config('"/gone/opencode-signoff"') } });
  await succeeds(user.run(["install"]));
  assert.equal(user.read(), config(entry));
});

test("a config that cannot be parsed or written is left untouched, and the cause is named", async () => {
  for (const [content, cause, mode] of [
    ['{\n  "model": "a/b",\n  "share": off\n}', /opencode\.json: line 3, column 12/],
    ['{\n  "plugins": "other"\n}', /line 2: `plugins` must be a list/],
    [Buffer.from("\ufeff{}", "utf16le"), /line 1: the file must be saved as UTF-8/],
    ["{}", /read-only\. Add ".*" to its `plugins` list yourself/, 0o444],
  ]) {
    const user = createUser({ files: { "opencode.json": content } });
    fs.chmodSync(path.join(user.configDir, "opencode.json"), mode ?? 0o644);
    const before = tree(user.configDir);
    const { code, stderr } = await user.run(["install", "--stubs"]);
    assert.equal(code, 1);
    assert.match(stderr, cause);
    assert.deepEqual(tree(user.configDir), before);
  }
});

test("stubs never replace the user's files, and only unchanged ones are removed", async () => {
  const own = { "commands/signoff-last.md": "mine", "command/plannotator-review.md": "Plannotator's" };
  const user = createUser({ files: own });
  const before = tree(user.configDir);
  assert.match(await succeeds(user.run(["install", "--stubs"])), /Kept your own .*signoff-last\.md/);
  const names = ["plannotator-annotate", "plannotator-last", "signoff-annotate", "signoff-last", "signoff-review"];
  assert.deepEqual(
    fs.readdirSync(path.join(user.configDir, "commands")).sort(),
    names.map((name) => `${name}.md`),
  );
  assert.match(user.read("commands/signoff-review.md"), /signoff review \$ARGUMENTS/);

  writeFiles(user.configDir, { "commands/signoff-annotate.md": "edited" });
  await succeeds(user.run(["uninstall"]));
  assert.deepEqual(tree(user.configDir), { ...before, [path.join("commands", "signoff-annotate.md")]: "edited" });
});

test("an OpenCode whose plugins cannot add commands gets the stubs unasked", async () => {
  const user = createUser();
  fs.writeFileSync(path.join(user.bin, "opencode2"), "#!/bin/sh\necho opencode2 v0.0.0-beta-1\n", { mode: 0o755 });
  await succeeds(user.run(["install"]));
  assert.deepEqual(tree(path.join(user.configDir, "commands")), tree(path.join(pkg, "commands")));
});

test("--project writes at the repository's root, and names a package inside it relatively", async () => {
  const repo = createRepo({ "src/a.txt": "a" });
  const inside = path.join(repo.dir, "node_modules", "opencode-signoff");
  fs.cpSync(pkg, inside, { recursive: true });
  const [user, cwd, before] = [
    createUser({ cli: path.join(inside, "cli.js") }),
    path.join(repo.dir, "src"),
    tree(repo.dir),
  ];
  await succeeds(user.run(["install", "--project", "--stubs"], { cwd }));
  const config = JSON.parse(fs.readFileSync(path.join(repo.dir, "opencode.json"), "utf8"));
  assert.deepEqual(config.plugins, ["./node_modules/opencode-signoff"]);
  assert.ok(fs.existsSync(path.join(repo.dir, ".opencode", "commands", "signoff-review.md")));
  assert.deepEqual(tree(user.configDir), {});
  await succeeds(user.run(["uninstall", "--project"], { cwd }));
  assert.deepEqual(Object.keys(tree(repo.dir)), Object.keys(before));
});

test("run from npx's cache, install lists a copy that outlives the cache", async () => {
  const user = createUser();
  const cached = path.join(user.root, ".npm", "_npx", "1", "node_modules", "opencode-signoff");
  fs.cpSync(pkg, cached, { recursive: true });
  await succeeds(user.run(["install"], { cli: path.join(cached, "cli.js") }));
  fs.rmSync(cached, { recursive: true });
  const [copy] = JSON.parse(user.read()).plugins;
  assert.deepEqual(Object.keys(tree(copy)), Object.keys(tree(pkg)));
  await succeeds(user.run(["uninstall"], { cli: path.join(copy, "cli.js") }));
  assert.equal(fs.existsSync(copy), false);
});

test("each command has --help and --version, and refuses a flag that is not its own", async () => {
  const user = createUser();
  for (const command of ["install", "uninstall", "doctor"]) {
    assert.match(await succeeds(user.run([command, "--help"])), new RegExp(`^Usage: signoff ${command}`));
    assert.match(await succeeds(user.run([command, "--version"])), /^signoff \d+\.\d+\.\d+/);
  }
  const { code, stderr } = await user.run(["install", "--global"]);
  assert.equal(code, 2);
  assert.match(stderr, /--global.*\nUsage: signoff install/);
  assert.deepEqual(tree(user.configDir), {});
});
