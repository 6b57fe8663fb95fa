//! Bytes kept on the JavaScript heap. Wasm memory never shrinks, so bulk data stays out of it.

use js_sys::Uint8Array;
use wasm_bindgen::JsCast;

use super::js::{Js, args};
use super::pace;
use super::shim::builtin;

/// Cloning and slicing share the bytes.
#[derive(Clone)]
pub struct Bytes(Uint8Array);

impl Bytes {
    pub(super) fn from_js(value: Js) -> Self {
        Self(value.0.dyn_into().unwrap_or_else(|other| Uint8Array::new(&other)))
    }

    pub fn concat(parts: &[Bytes]) -> Self {
        let joined = builtin("node:buffer").get("Buffer").call("concat", args![Js::array(parts)]);
        Self::from_js(joined.expect("every part is a Uint8Array"))
    }

    /// [`Bytes::concat`] for any amount: it yields to the host between parts.
    pub async fn gather(parts: &[Bytes]) -> Self {
        let [_, _, ..] = parts else { return Self::concat(parts) };
        let (joined, mut offset) = (Uint8Array::new_with_length(parts.iter().map(|part| part.0.length()).sum()), 0);
        for part in parts {
            joined.set(&part.0, offset);
            offset += part.0.length();
            pace::yield_if_due().await;
        }
        Self(joined)
    }

    pub fn len(&self) -> usize {
        self.0.length() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A range past the end is cut to fit.
    pub fn slice(&self, range: std::ops::Range<usize>) -> Self {
        let within = |index: usize| index.min(self.len()) as u32;
        Self(self.0.subarray(within(range.start), within(range.end)))
    }

    /// Frees the memory now, which empties every clone and slice. A flood of output outruns the garbage collector.
    pub fn free(self) {
        let buffer = Js::from(&self).get("buffer");
        // Part of a buffer may be part of a pool. Node 20 has no `transfer`, and leaves it to the collector.
        if buffer.get("byteLength").number() == Some(self.len() as f64) {
            let _ = buffer.call("transfer", args![0]);
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.0.to_vec()
    }

    /// As UTF-8, with anything else replaced.
    pub fn text(&self) -> String {
        String::from_utf8(self.to_vec()).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    /// Equal to [`crate::util::text::digest`] of these bytes, computed natively.
    pub fn digest(&self) -> String {
        let hashed = builtin("node:crypto")
            .call("createHash", args!["sha256"])
            .and_then(|hash| hash.call("update", args![self]))
            .and_then(|hash| hash.call("digest", args!["hex"]));
        let mut hex = hashed.ok().and_then(|hex| hex.string()).expect("Node and Bun both have sha256");
        hex.truncate(32);
        hex
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        let order = builtin("node:buffer").get("Buffer").call("compare", args![self, other]);
        order.is_ok_and(|order| order.number() == Some(0.0))
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(Uint8Array::from(bytes))
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Bytes> for Js {
    fn from(bytes: &Bytes) -> Self {
        Js(bytes.0.clone().into())
    }
}
