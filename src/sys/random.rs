//! Unguessable values.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::Bytes;
use super::js::args;
use super::shim::builtin;

pub fn bytes(count: u16) -> Vec<u8> {
    let random = builtin("node:crypto").call("randomBytes", args![count]);
    Bytes::from_js(random.expect("the system has a random source")).to_vec()
}

/// `count` random bytes, in letters that are safe in a URL.
pub fn token(count: u16) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes(count))
}

/// Compares digests, so that the time taken says nothing about the secret.
pub fn is_same_secret(given: &str, secret: &str) -> bool {
    crate::util::text::digest(given) == crate::util::text::digest(secret)
}
