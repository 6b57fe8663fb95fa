#!/usr/bin/env bash
# `npm start`: a demo in a throwaway project. `npm start -- DIR`: your own project, with your own models.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
"$checkout/build.sh"
exec node "$checkout/tests/demo/main.mjs" "$@"
