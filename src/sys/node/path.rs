//! `node:path`.

use js_sys::Array;
use wasm_bindgen::prelude::*;

use super::loader::builtin;

#[wasm_bindgen]
extern "C" {
    type PathModule;
    #[wasm_bindgen(method, variadic)]
    fn join(this: &PathModule, parts: &Array) -> String;
    #[wasm_bindgen(method)]
    fn dirname(this: &PathModule, path: &str) -> String;
    #[wasm_bindgen(method)]
    fn basename(this: &PathModule, path: &str) -> String;
    #[wasm_bindgen(method, js_name = isAbsolute)]
    fn is_absolute(this: &PathModule, path: &str) -> bool;
    // These two throw if they need the current directory and it is gone.
    #[wasm_bindgen(method, catch)]
    fn resolve(this: &PathModule, base: &str, path: &str) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn relative(this: &PathModule, from: &str, to: &str) -> Result<String, JsValue>;
}

fn module() -> PathModule {
    builtin("node:path")
}

pub fn join(parts: &[&str]) -> String {
    module().join(&parts.iter().copied().map(JsValue::from).collect())
}

pub fn dirname(path: &str) -> String {
    module().dirname(path)
}

pub fn basename(path: &str) -> String {
    module().basename(path)
}

pub fn is_absolute(path: &str) -> bool {
    module().is_absolute(path)
}

pub fn resolve(base: &str, path: &str) -> String {
    module().resolve(base, path).unwrap_or_default()
}

pub fn relative(from: &str, to: &str) -> String {
    module().relative(from, to).unwrap_or_default()
}
