//! The transport to a review's server in another process.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::offer::BridgeTransport;
use super::protocol::{BridgeEvent, EVENT_PATH, POLL_PATH, Poll, Reply};
use crate::sys::{loopback, time};
use crate::{Error, ErrorKind, Result};

const MAX_REPLY_BYTES: usize = 8 << 20;
/// How much longer than it was asked to wait a server may take.
const GRACE_MS: u64 = 10_000;

pub struct BridgeClient<'a> {
    pub port: u16,
    pub token: &'a str,
}

impl BridgeClient<'_> {
    /// A POST, or a GET without a body.
    pub async fn call(&self, path: &str, body: Option<Value>, wait_ms: u64) -> Result<(u16, String)> {
        let body = body.map(|body| body.to_string());
        let request = loopback::request(self.port, path, self.token, body.as_deref(), MAX_REPLY_BYTES);
        let answer = time::timeout(wait_ms + GRACE_MS, request).await;
        let (status, text) = answer.unwrap_or_else(|| Err(Error::new("its server did not answer")))?;
        let unexpected = Error::new(format!("its server answered {path} with {status}"));
        match status {
            200 | 409 => Ok((status, text)),
            401 | 403 | 404 | 405 | 503 => Err(unexpected.with_kind(ErrorKind::Refused)),
            _ => Err(unexpected),
        }
    }
}

#[async_trait(?Send)]
impl BridgeTransport for BridgeClient<'_> {
    async fn poll(&self, poll: &Poll) -> Result<Reply> {
        let (_, text) = self.call(POLL_PATH, Some(json!(poll)), poll.wait_ms()).await?;
        // A server without the route may give its page instead.
        serde_json::from_str(&text)
            .map_err(|error| Error::from(error).context("its server's answer was not the bridge's"))
    }

    async fn send(&self, events: &[BridgeEvent]) -> Result<bool> {
        Ok(self.call(EVENT_PATH, Some(json!({ "events": events })), 0).await?.0 == 200)
    }
}
