// Highlights code off the page's thread.
import { codeToTokens, init, isSupportedLanguage, type Theme } from "@pierre/highlights/core";
import { type Job, KINDS, type Kind, type Result, type Span } from "./protocol";

/** Longer lines are mostly minified, and would cost an element for each token. */
const MAX_LINE_LENGTH = 500;

const SCOPES: Record<Kind, string[]> = {
  keyword: ["keyword", "preproc", "punctuation.list_marker"],
  string: ["string", "link_uri", "text.literal"],
  comment: ["comment"],
  constant: ["constant", "number", "boolean", "variable.special", "attribute", "title", "variant"],
  function: ["function", "constructor"],
  type: ["type", "enum", "namespace"],
  tag: ["tag", "selector", "property.json_key"],
};

// The style sheet has the real colours. These only carry each token's kind back.
const colourOf = (kind: Kind) => `#00000${KINDS.indexOf(kind) + 1}`;
const kinds = new Map(KINDS.map((kind) => [colourOf(kind), kind]));
const syntax = Object.fromEntries(KINDS.flatMap((kind) => SCOPES[kind].map((scope) => [scope, colourOf(kind)])));
const theme: Theme = { name: "kinds", appearance: "light", style: { syntax } };

const ALIASES = new Map([
  ["cmakelists.txt", "cmake"],
  ["cargo.lock", "toml"],
  ["gemfile", "ruby"],
  ["rakefile", "ruby"],
  ["pyi", "python"],
  ["bzl", "python"],
]);

function languageOf(path: string) {
  const name = path.slice(path.lastIndexOf("/") + 1).toLowerCase();
  const candidates = [name, name.slice(name.lastIndexOf(".") + 1)];
  return candidates.map((candidate) => ALIASES.get(candidate) ?? candidate).find(isSupportedLanguage);
}

function highlight(lines: string[], lang: string): Span[][] {
  const { tokens } = codeToTokens(lines.join("\n"), { lang, theme, tokenizeMaxLineLength: MAX_LINE_LENGTH });
  return tokens.map((line) => {
    const spans: Span[] = [];
    let end = 0;
    for (const { content, color = "" } of line) {
      const [start, kind, last] = [end, kinds.get(color), spans.at(-1)];
      end += content.length;
      if (last && last[1] === start && last[2] === kind) last[1] = end;
      else if (kind) spans.push([start, end, kind]);
    }
    return spans;
  });
}

const ready = WebAssembly.compileStreaming(fetch("syntax.wasm")).then(init, () => null);

addEventListener("message", async ({ data: { id, language, blocks } }: MessageEvent<Job>) => {
  const result: Result = { id, blocks: [] };
  try {
    const lang = languageOf(language);
    if (lang && (await ready)) result.blocks = blocks.map((lines) => highlight(lines, lang));
  } finally {
    postMessage(result);
  }
});
