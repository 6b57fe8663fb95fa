//! `node:os`.

use wasm_bindgen::prelude::*;

use super::loader::builtin;

#[wasm_bindgen]
extern "C" {
    type Os;
    #[wasm_bindgen(method, catch)]
    fn homedir(this: &Os) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn tmpdir(this: &Os) -> Result<String, JsValue>;
}

fn module() -> Os {
    builtin("node:os")
}

pub fn home_directory() -> String {
    module().homedir().unwrap_or_default()
}

pub fn temp_directory() -> String {
    module().tmpdir().unwrap_or_default()
}
