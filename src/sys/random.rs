//! Unguessable values.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::backend::crypto;

pub fn bytes(count: u16) -> Vec<u8> {
    crypto::random_bytes(count).expect("the system has a random source")
}

/// `count` random bytes, in letters that are safe in a URL.
pub fn token(count: u16) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes(count))
}

/// Compares digests, so that the time taken says nothing about the secret.
pub fn is_same_secret(given: &str, secret: &str) -> bool {
    crate::util::text::digest(given) == crate::util::text::digest(secret)
}
