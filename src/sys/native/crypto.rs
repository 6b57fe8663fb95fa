//! Random bytes and digests.

use std::fs::File;
use std::io::Read;

use sha2::{Digest, Sha256};

use super::buffer::Buffer;
use super::error;
use crate::Result;

pub fn random_bytes(count: u16) -> Result<Vec<u8>> {
    const SOURCE: &str = "/dev/urandom";
    let mut bytes = vec![0; count.into()];
    File::open(SOURCE)
        .and_then(|mut source| source.read_exact(&mut bytes))
        .map_err(|failure| error(failure, SOURCE))?;
    Ok(bytes)
}

pub fn sha256_hex(data: &Buffer) -> Result<String> {
    Ok(crate::util::text::hex(&Sha256::digest(data.to_vec())))
}
