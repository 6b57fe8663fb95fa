//! The bridge's messages. They are Plannotator's too, so that either side can be swapped for it.

use serde::{Deserialize, Serialize};

pub use crate::ask::api::Availability;

pub const POLL_PATH: &str = "/api/ai/bridge/poll";
pub const EVENT_PATH: &str = "/api/ai/bridge/event";
pub const LONGEST_POLL_MS: u64 = 25_000;
/// The feature of a server that knows [`ErrorCode::TakenOver`].
pub const TAKEN_OVER: &str = "taken_over";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// A real message, with tools.
    Turn,
    /// Text only, and nothing in the transcript.
    Transient,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Modes {
    pub turn: bool,
    pub transient: bool,
}

impl Modes {
    pub const BOTH: Self = Self { turn: true, transient: true };
}

/// What is left out stays as it was.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Poll {
    pub status: Option<Availability>,
    pub modes: Option<Modes>,
    pub wait_ms: Option<f64>,
    pub interruptible: Option<bool>,
}

impl Poll {
    pub fn wait_ms(&self) -> u64 {
        self.wait_ms.map_or(LONGEST_POLL_MS, |ms| (ms as u64).min(LONGEST_POLL_MS))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub commands: Vec<BridgeCommand>,
    pub features: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub closing: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum BridgeCommand {
    Ask(Ask),
    Cancel {
        ask_id: String,
    },
    Interrupt {
        interrupt_id: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ask {
    pub ask_id: String,
    /// The full prompt.
    pub text: String,
    pub mode: Mode,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum BridgeEvent {
    Status {
        status: Availability,
    },
    Started {
        ask_id: String,
    },
    Delta {
        ask_id: String,
        text: String,
    },
    Tool {
        ask_id: String,
        name: String,
    },
    Done {
        ask_id: String,
        /// The whole text, which also mends a delta that came twice.
        #[serde(default)]
        answer: String,
    },
    Error {
        ask_id: String,
        #[serde(default)]
        code: ErrorCode,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    },
    Interrupted {
        interrupt_id: String,
        ok: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

impl BridgeEvent {
    pub fn ask_id(&self) -> Option<&str> {
        match self {
            Self::Started { ask_id }
            | Self::Delta { ask_id, .. }
            | Self::Tool { ask_id, .. }
            | Self::Done { ask_id, .. }
            | Self::Error { ask_id, .. } => Some(ask_id),
            Self::Status { .. } | Self::Interrupted { .. } | Self::Unknown => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Busy,
    Blocked,
    Gone,
    TakenOver,
    Aborted,
    #[default]
    #[serde(other)]
    Failed,
}

/// Why the host has no answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AskFailure {
    pub code: ErrorCode,
    pub message: Option<String>,
}

impl AskFailure {
    pub fn because(message: impl Into<String>) -> Self {
        Self { code: ErrorCode::Failed, message: Some(message.into()) }
    }
}

impl From<ErrorCode> for AskFailure {
    fn from(code: ErrorCode) -> Self {
        Self { code, message: None }
    }
}

/// A piece of an answer that is under way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Text(String),
    Tool(String),
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn what_a_newer_peer_adds_is_tolerated() {
        let reply: Reply = from_value(json!({ "commands": [{ "type": "dance" }], "extra": 1 })).unwrap();
        assert_eq!(reply.commands, [BridgeCommand::Unknown]);
        assert_eq!(
            from_value::<BridgeEvent>(json!({ "type": "thought", "text": "hm" })).unwrap(),
            BridgeEvent::Unknown
        );
        let error = from_value(json!({ "type": "error", "askId": "a", "code": "overheated" })).unwrap();
        assert!(matches!(error, BridgeEvent::Error { code: ErrorCode::Failed, .. }));
    }

    #[test]
    fn a_polls_wait_is_kept_in_range() {
        let wait = |ms| Poll { wait_ms: ms, ..Poll::default() }.wait_ms();
        assert_eq!([None, Some(-5.0), Some(10.5), Some(1e12)].map(wait), [25_000, 0, 10, 25_000]);
    }
}
