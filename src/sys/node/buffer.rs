//! `node:buffer`, and bytes on the JavaScript heap.

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

use super::loader::builtin;

#[wasm_bindgen]
extern "C" {
    type BufferModule;
    #[wasm_bindgen(method, getter, js_name = Buffer)]
    fn class(this: &BufferModule) -> BufferClass;

    type BufferClass;
    #[wasm_bindgen(method)]
    fn concat(this: &BufferClass, parts: &Array) -> Uint8Array;
    #[wasm_bindgen(method, catch)]
    fn compare(this: &BufferClass, left: &Uint8Array, right: &Uint8Array) -> Result<i32, JsValue>;

    type ArrayBuffer;
    #[wasm_bindgen(method, getter, js_name = byteLength)]
    fn byte_length(this: &ArrayBuffer) -> f64;
    #[wasm_bindgen(method, catch)]
    fn transfer(this: &ArrayBuffer, length: u32) -> Result<(), JsValue>;
}

fn class() -> BufferClass {
    builtin::<BufferModule>("node:buffer").class()
}

#[derive(Clone)]
pub struct Buffer(pub(super) Uint8Array);

impl Buffer {
    pub(super) fn from_js(value: JsValue) -> Self {
        Self(value.dyn_into().unwrap_or_else(|other| Uint8Array::new(&other)))
    }

    pub fn copy_of(bytes: &[u8]) -> Self {
        Self(Uint8Array::from(bytes))
    }

    pub fn zeroed(length: usize) -> Self {
        Self(Uint8Array::new_with_length(length as u32))
    }

    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self(class().concat(&parts.into_iter().map(|part| &part.0).collect()))
    }

    pub fn set(&self, offset: usize, part: &Self) {
        self.0.set(&part.0, offset as u32);
    }

    pub fn len(&self) -> usize {
        self.0.length() as usize
    }

    pub fn slice(&self, start: usize, end: usize) -> Self {
        Self(self.0.subarray(start as u32, end as u32))
    }

    pub fn free(self) {
        let memory: ArrayBuffer = self.0.buffer().unchecked_into();
        // Part of a buffer may be part of a pool. Node 20 has no `transfer`, and leaves it to the collector.
        if memory.byte_length() == self.len() as f64 {
            let _ = memory.transfer(0);
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.0.to_vec()
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        matches!(class().compare(&self.0, &other.0), Ok(0))
    }
}
