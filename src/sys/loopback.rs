//! One HTTP request to this machine. Dropping its future aborts it.
//!
//! On a bare socket, because Bun's `fetch`, and its `node:http` before 1.4, send even loopback
//! requests, token and all, to a proxy named in the environment.

use super::js::args;
use super::shim::{Owned, builtin};
use super::stream::Reader;
use crate::{Error, Result};

/// POSTs `body` as JSON, or GETs without one. Any status is an answer, given with its text.
pub async fn request(port: u16, path: &str, token: &str, body: Option<&str>, limit: usize) -> Result<(u16, String)> {
    let socket = builtin("node:net").call("connect", args![port, "127.0.0.1"])?;
    let _open = Owned::new(socket.bind("destroy", &[]));
    let mut reader = Reader::new(socket.clone());
    let (method, body) = body.map_or(("GET", ""), |body| ("POST", body));
    // An answer to HTTP/1.0 is never chunked, and ends with the connection.
    let request = format!(
        "{method} {path} HTTP/1.0\r\nhost: 127.0.0.1:{port}\r\nconnection: close\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.call("write", args![request])?;
    let answer = reader.read_to_end(limit).await?.text();
    let parsed =
        answer.split_once("\r\n\r\n").and_then(|(head, text)| Some((head.get(9..12)?.parse().ok()?, text.into())));
    parsed.ok_or_else(|| Error::new("the connection ended without an answer"))
}
