//! One HTTP request. Dropping its future aborts it.

use super::Bytes;
use super::js::{Js, args};
use super::shim::Owned;
use crate::{Error, ErrorKind, Result};

pub struct Response {
    pub status: u16,
    pub body: Bytes,
    headers: Js,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.call("get", args![name]).ok()?.string()
    }
}

/// Any status is a `Response`. Redirects are not followed, so a token goes to `url` alone.
pub async fn fetch(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: Option<&str>,
    limit: usize,
) -> Result<Response> {
    let controller = Js::global("AbortController").construct(&[])?;
    let _in_flight = Owned::new(controller.bind("abort", &[]));
    let options = Js::object(&[
        ("method", method.into()),
        ("headers", Js::of(&headers)),
        ("body", body.map_or(Js::UNDEFINED, Js::from)),
        ("redirect", "manual".into()),
        ("signal", controller.get("signal")),
    ]);
    let response = Js::global("fetch").invoke(args![url, options])?.settle().await?;
    let (mut pieces, mut total) = (Vec::new(), 0);
    if !response.get("body").is_absent() {
        let stream = response.get("body").async_iterator()?;
        while let Some(piece) = stream.next().await?.map(Bytes::from_js) {
            total += piece.len();
            if total > limit {
                return Err(
                    Error::new(format!("the answer is larger than {} KB", limit >> 10)).with_kind(ErrorKind::TooLarge)
                );
            }
            pieces.push(piece);
        }
    }
    let status = response.get("status").number().unwrap_or_default() as u16;
    Ok(Response { status, body: Bytes::concat(&pieces), headers: response.get("headers") })
}
