#!/usr/bin/env bash
# Builds the publishable package in pkg/, and first gets whatever that needs.
#   ./build.sh          optimised
#   ./build.sh --dev    quick to build, slow to run
#   ./build.sh --tools  only get the tools
set -euo pipefail
cd "$(dirname "$0")"

target=wasm32-unknown-unknown
step() { echo "build: $*" >&2; }

get_tools() {
  if ! command -v cargo >/dev/null; then
    step "Rust is missing. Install it from https://rustup.rs and run this again."
    exit 1
  fi
  if [ ! -d "$(rustc --print sysroot)/lib/rustlib/$target" ]; then
    step "adding Rust's $target target"
    rustup target add $target
  fi
  if ! cmp -s package-lock.json node_modules/.installed-lock.json; then
    step "installing the npm packages that the build uses"
    npm ci --ignore-scripts --include=dev --global=false --no-audit --no-fund >&2
    cp package-lock.json node_modules/.installed-lock.json
  fi
  if ! cmp -s .cargo/bindgen/Cargo.lock .cache/bindgen/built-lock; then
    step "compiling wasm-bindgen (once; about a minute)"
    cargo build --locked --manifest-path .cargo/bindgen/Cargo.toml --target-dir .cache/bindgen --bin bind
    cp .cargo/bindgen/Cargo.lock .cache/bindgen/built-lock
  fi
}

compile() {
  step "compiling Rust to WebAssembly ($profile)"
  cargo build --locked --target $target --profile "$profile" --bins --target-dir target
}

# The glue becomes a function, so that each call gives a separate instance with the loader's guards in scope.
bind() {
  local name=$1 out=target/bound/$profile compiled=target/$target/${profile/dev/debug}/$1.wasm
  if [ ! "$out/$name.wasm" -nt "$compiled" ]; then
    .cache/bindgen/debug/bind "$compiled" "$out"
    if [ "$profile" = release ]; then
      step "shrinking $name.wasm"
      node_modules/.bin/wasm-opt -O1 --strip-debug "$out/${name}_bg.wasm" -o "$out/$name.wasm"
    else
      mv "$out/${name}_bg.wasm" "$out/$name.wasm"
    fi
  fi
  cp "$out/$name.wasm" "$stage/"
  {
    echo "export default ({ require, WebAssembly, setTimeout, shim }) => {"
    cat "$out/$name.js"
    echo "return wasm_bindgen; };"
  } | node_modules/.bin/esbuild --minify-whitespace --log-level=error >"$stage/$name.js"
}

assemble() {
  stage=target/pkg
  rm -rf $stage
  cp -R pkg-template $stage
  cp js-shim/*.js README.md LICENSE $stage/
  chmod +x $stage/cli.js
  bind front
  bind engine
  step "bundling the review page"
  node web/build.mjs $stage/web
  rm -rf pkg
  mv $stage pkg
  step "pkg/ is ready"
}

case "${1:-}" in
  "") profile=release ;;
  --dev) profile=dev ;;
  --tools) get_tools; exit ;;
  *) step "unknown option $1: use --dev, --tools or nothing"; exit 2 ;;
esac
get_tools
compile
assemble
