// Gets the outside programs before the end-to-end tests start, and says what is missing.
import { VERSIONS_1 } from "./opencode1.mjs";
import { chromium, opencode, VERSIONS } from "./programs.mjs";

for (const version of [...VERSIONS, ...VERSIONS_1]) opencode(version);
if (!chromium()) {
  console.error("The browser tests need Chromium or Chrome. Install one, or set CHROMIUM to its path.");
  process.exit(1);
}
