//! One HTTP request to this machine. Dropping its future aborts it.
//!
//! On a bare socket, because Bun's `fetch`, and its `node:http` before 1.4, send even loopback
//! requests, token and all, to a proxy named in the environment.

use super::Bytes;
use super::backend::net::Socket;
use super::stream::Reader;
use crate::{Error, Result};

/// POSTs `body` as JSON, or GETs without one. Any status is an answer, given with its text.
pub async fn request(port: u16, path: &str, token: &str, body: Option<&str>, limit: usize) -> Result<(u16, String)> {
    let (socket, source) = Socket::connect("127.0.0.1", port)?;
    let mut reader = Reader(source);
    let (method, body) = body.map_or(("GET", ""), |body| ("POST", body));
    // An answer to HTTP/1.0 is never chunked.
    let request = format!(
        "{method} {path} HTTP/1.0\r\nhost: 127.0.0.1:{port}\r\nconnection: close\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.write(&request)?;
    let mut received = Vec::new();
    loop {
        let piece = reader.next().await?;
        received.extend(piece.iter().flat_map(Bytes::to_vec));
        match whole_answer(&received, piece.is_none()) {
            Some(answer) => return Ok(answer),
            None if piece.is_none() => return Err(Error::new("the connection ended without an answer")),
            None if received.len() > limit => return Err(Error::new("the answer is too large")),
            None => {}
        }
    }
}

/// By its length where it states one, as a server on Bun 1.3 leaves the connection open.
fn whole_answer(received: &[u8], has_ended: bool) -> Option<(u16, String)> {
    let (head, body) = received.split_at(received.windows(4).position(|bytes| bytes == b"\r\n\r\n")? + 4);
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let body = body.get(..length.or(has_ended.then_some(body.len()))?)?;
    Some((head.get(9..12)?.parse().ok()?, String::from_utf8_lossy(body).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_ends_at_its_length_or_else_with_the_connection() {
        let sized = "HTTP/1.1 409 Conflict\r\nContent-Length: 3\r\n\r\n문".as_bytes();
        assert_eq!(whole_answer(sized, false), Some((409, "문".into())));
        assert_eq!(whole_answer(&sized[..sized.len() - 1], true), None);
        let open_ended = b"HTTP/1.1 200 OK\r\n\r\n{}";
        assert_eq!((whole_answer(open_ended, false), whole_answer(open_ended, true)), (None, Some((200, "{}".into()))));
    }
}
