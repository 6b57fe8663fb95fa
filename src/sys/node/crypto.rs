//! `node:crypto`.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use super::buffer::Buffer;
use super::loader::builtin;
use super::{error, returned};
use crate::Result;

#[wasm_bindgen]
extern "C" {
    type Crypto;
    #[wasm_bindgen(method, catch, js_name = randomBytes)]
    fn random_bytes(this: &Crypto, count: u16) -> Result<Option<Uint8Array>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = createHash)]
    fn create_hash(this: &Crypto, algorithm: &str) -> Result<Option<Hash>, JsValue>;

    type Hash;
    #[wasm_bindgen(method, catch)]
    fn update(this: &Hash, data: &Uint8Array) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    fn digest(this: &Hash, encoding: &str) -> Result<String, JsValue>;
}

fn module() -> Crypto {
    builtin("node:crypto")
}

pub fn random_bytes(count: u16) -> Result<Vec<u8>> {
    Ok(returned(module().random_bytes(count))?.to_vec())
}

pub fn sha256_hex(data: &Buffer) -> Result<String> {
    let hash = returned(module().create_hash("sha256"))?;
    hash.update(&data.0).map_err(error)?;
    hash.digest("hex").map_err(error)
}
