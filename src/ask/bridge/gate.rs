//! The bridge's HTTP routes, and who may use them.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::protocol::{BridgeEvent, EVENT_PATH, Modes, POLL_PATH, Poll, Reply};
use crate::ask::hub::Hub;
use crate::sys::{env, random, server};
use crate::util::concurrent::{OnDrop, race};
use crate::{Error, Result};

const HOSTS: [&str; 5] = ["opencode", "pi", "claude-code", "t3", "script"];
const SHORTEST_TOKEN: usize = 32;
const MAX_BODY_CHARS: usize = 1_000_000;

/// What the host that started this process said in the environment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BridgeGrant {
    token: String,
    pub modes: Modes,
}

impl BridgeGrant {
    /// Reads the variables and erases them. `None` if no host offers a session.
    pub fn take() -> Result<Option<Self>> {
        let [token, host, modes] = ["TOKEN", "HOST", "MODES"].map(|name| {
            let name = format!("SESSION_BRIDGE_{name}");
            let value = env::setting(&name);
            ["SIGNOFF", "PLANNOTATOR"].iter().for_each(|prefix| env::remove(&format!("{prefix}_{name}")));
            value
        });
        token.map(|token| Self::new(token, host.as_deref(), modes.as_deref())).transpose()
    }

    fn new(token: String, host: Option<&str>, modes: Option<&str>) -> Result<Self> {
        if token.chars().count() < SHORTEST_TOKEN {
            return Err(Error::new(format!("SIGNOFF_SESSION_BRIDGE_TOKEN needs {SHORTEST_TOKEN} characters or more.")));
        }
        if host.is_none_or(|host| !HOSTS.contains(&host)) {
            return Err(Error::new(format!("SIGNOFF_SESSION_BRIDGE_HOST must be one of {}.", HOSTS.join(", "))));
        }
        let has = |mode| modes.unwrap_or_default().split(',').any(|named| named.trim() == mode);
        Ok(Self { token, modes: Modes { turn: has("turn") || !has("transient"), transient: has("transient") } })
    }
}

pub fn is_route(request: &server::HttpRequest) -> bool {
    [POLL_PATH, EVENT_PATH].contains(&request.path.as_str())
}

pub fn refuse_as_absent(request: &server::HttpRequest) {
    refuse(request, 404, Some("session_bridge_unavailable"), "This review was not started with a session bridge.");
}

pub async fn serve(request: &server::HttpRequest, port: u16, grant: &BridgeGrant, hub: &Hub) {
    let is_local = |host: String| {
        ["localhost", "127.0.0.1", "[::1]"].iter().any(|name| host.eq_ignore_ascii_case(&format!("{name}:{port}")))
    };
    let is_authorized = |header: String| random::is_same_secret(&header, &format!("Bearer {}", grant.token));
    if !request.header("host").is_some_and(is_local) {
        refuse(
            request,
            403,
            Some("session_bridge_forbidden_host"),
            "The Host header must be this server's loopback address.",
        );
    } else if request.method != "POST" {
        request.set_header("allow", "POST");
        refuse(request, 405, None, "The bridge takes POST only.");
    } else if request.header("origin").is_some() {
        refuse(request, 403, Some("session_bridge_forbidden_origin"), "The bridge is not for web pages.");
    } else if !request.header("authorization").is_some_and(is_authorized) {
        refuse(request, 401, Some("session_bridge_unauthorized"), "The bridge's token is missing or wrong.");
    } else if let Err(error) = answer(request, hub).await {
        refuse(request, 400, None, &error.to_string());
    }
}

async fn answer(request: &server::HttpRequest, hub: &Hub) -> Result<()> {
    // A character takes up to four bytes.
    let mut body: Value = request.json_body(4 * MAX_BODY_CHARS).await?;
    if body.to_string().chars().count() > MAX_BODY_CHARS {
        return Err(Error::new(format!("The request is longer than {MAX_BODY_CHARS} characters.")));
    }
    if request.path == POLL_PATH {
        long_poll(request, &parse(body)?, hub).await;
        return Ok(());
    }
    let events: Vec<BridgeEvent> = match body.get_mut("events") {
        Some(events) => parse(events.take())?,
        None => vec![parse(body)?],
    };
    if hub.receive(events) {
        request.respond_json(200, &json!({ "ok": true }));
    } else {
        request.respond_json(409, &json!({ "ok": false, "code": "ask_not_active" }));
    }
    Ok(())
}

async fn long_poll(request: &server::HttpRequest, poll: &Poll, hub: &Hub) {
    // If this future is dropped, the server is shutting down.
    let reply = std::cell::RefCell::new(Reply { closing: true, ..Reply::default() });
    let _answered = OnDrop(|| request.respond_json(200, &*reply.borrow()));
    race(async { drop(reply.replace(hub.long_poll(poll).await)) }, request.closed()).await;
}

fn parse<T: DeserializeOwned>(body: Value) -> Result<T> {
    serde_json::from_value(body).map_err(|error| Error::from(error).context("The request is not the JSON expected"))
}

fn refuse(request: &server::HttpRequest, status: u16, code: Option<&str>, error: &str) {
    let mut body = json!({ "error": error });
    if let Some(code) = code {
        body["code"] = code.into();
    }
    request.respond_json(status, &body);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_grant_needs_a_long_token_and_a_known_host() {
        let reason = |length, host| BridgeGrant::new("t".repeat(length), host, None).unwrap_err().to_string();
        assert!(reason(31, Some("pi")).contains("32 characters"));
        assert!(reason(32, Some("emacs")).contains("claude-code"));
        assert!(reason(32, None).contains("_HOST"));
    }

    #[test]
    fn the_default_mode_is_a_turn() {
        let modes = |list| BridgeGrant::new("t".repeat(32), Some("pi"), list).unwrap().modes;
        assert_eq!(modes(None), Modes { turn: true, transient: false });
        assert_eq!(modes(Some("transient")), Modes { turn: false, transient: true });
        assert_eq!(modes(Some("turn, transient")), Modes::BOTH);
    }
}
