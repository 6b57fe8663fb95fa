//! The host's objects as our types. A field that is missing or odd reads as absent.

use serde_json::Value;

use super::executions::{HostReport, ModelStep};
use super::names;
use crate::host::opencode2::read::usage;
use crate::host::{Agent, Message, Role, Rule, Session, ToolUse, TurnOutcome};
use crate::model::{Model, SessionId};
use crate::sys::js::Js;

/// What the host calls a session until a model has named it.
const PLACEHOLDER_TITLES: [&str; 2] = ["New session - ", "Child session - "];

pub fn error_message(error: &Js) -> String {
    error.get("data").get("message").string().unwrap_or_else(|| error.clone().into_error().to_string())
}

/// Sessions call the id `id`; messages and agents call it `modelID`.
fn model(value: &Js) -> Option<Model> {
    Some(Model {
        provider: value.get("providerID").string()?,
        id: value.get("modelID").string().or_else(|| value.get("id").string())?,
        variant: value.get("variant").string().filter(|variant| variant != "default"),
    })
}

pub fn session(info: &Js) -> Session {
    let is_chosen = |title: &String| !PLACEHOLDER_TITLES.iter().any(|start| title.starts_with(start));
    Session {
        id: info.text("id").into(),
        parent: info.get("parentID").string().map(Into::into),
        title: info.get("title").string().filter(is_chosen),
        directory: info.text("directory"),
        agent: info.get("agent").string(),
        model: model(&info.get("model")),
        usage: usage(info),
        fork: None,
    }
}

pub fn agent(entry: &Js) -> Agent {
    let rule = |rule: &Js| {
        let effect = rule.get("action").parse().ok()?;
        Some(Rule { action: names::ours(rule.text("permission")), resource: rule.text("pattern"), effect })
    };
    Agent {
        name: entry.text("name"),
        description: entry.get("description").string(),
        subagent_only: entry.text("mode") == "subagent",
        hidden: entry.get("hidden").is_true(),
        model: model(&entry.get("model")).map(|model| Model { variant: entry.get("variant").string(), ..model }),
        permissions: entry.get("permission").items().unwrap_or_default().iter().filter_map(rule).collect(),
    }
}

/// The parts that someone wrote for the model to read: neither notices nor what the host added.
pub fn written_parts(message: &Js) -> Vec<Js> {
    let mut parts = message.get("parts").items().unwrap_or_default();
    parts.retain(|part| {
        part.text("type") == "text" && !part.get("synthetic").is_true() && !part.get("ignored").is_true()
    });
    parts
}

pub fn joined_text(parts: &[Js]) -> String {
    parts.iter().map(|part| part.text("text")).collect::<Vec<_>>().join("\n\n")
}

/// `None` for an answer that has not begun.
pub fn message(value: &Js) -> Option<Message> {
    let (info, written) = (value.get("info"), written_parts(value));
    let role = match info.text("role").as_str() {
        "user" if !written.is_empty() => Role::User,
        "assistant" if !info.get("summary").is_true() => Role::Assistant,
        _ => Role::Other,
    };
    let parts = value.get("parts").items().unwrap_or_default();
    (!parts.is_empty()).then(|| Message {
        id: info.text("id"),
        created_ms: info.get("time").get("created").number().unwrap_or_default() as u64,
        role,
        text: joined_text(&written),
        agent: info.get("agent").string(),
        model: model(&info),
        tools: parts.iter().filter(|part| part.text("type") == "tool").map(tool_use).collect(),
    })
}

pub fn tool_input(input: &Js) -> Value {
    let mut input = input.json();
    if let Some(fields) = input.as_object_mut()
        && let Some(path) = fields.remove("filePath")
    {
        fields.insert("path".into(), path);
    }
    input
}

fn tool_use(part: &Js) -> ToolUse {
    let state = part.get("state");
    // The rest of the metadata has other shapes than on OpenCode 2, and holds whole outputs and diffs.
    let metadata = Js::object(&[("exit", state.get("metadata").get("exit"))]).json();
    ToolUse {
        id: part.text("callID"),
        name: names::ours(part.text("tool")),
        input: tool_input(&state.get("input")),
        metadata,
        failed: state.text("status") == "error",
    }
}

fn failure(error: &Js) -> Option<TurnOutcome> {
    Some(match error.get("name").string()?.as_str() {
        "MessageAbortedError" => TurnOutcome::Interrupted,
        _ => TurnOutcome::Failed { message: error_message(error) },
    })
}

/// The session that an event is about, and what it says.
pub fn signal(event: &Js) -> Option<(SessionId, HostReport)> {
    let data = event.get("properties");
    let info = data.get("info");
    let signal = match event.text("type").as_str() {
        "session.created" => HostReport::Created(session(&info)),
        "session.updated" => {
            HostReport::Updated { session: session(&info), undone_from: info.get("revert").get("messageID").string() }
        }
        "message.removed" => HostReport::MessageRemoved,
        "session.deleted" => HostReport::Deleted,
        "session.status" if data.get("status").text("type") == "idle" => HostReport::Idle,
        "session.status" => HostReport::Busy,
        "session.error" => HostReport::Failed(failure(&data.get("error"))?),
        "message.updated" if info.text("role") == "assistant" => HostReport::Step(ModelStep {
            id: info.text("id"),
            answers: info.text("parentID"),
            agent: info.text("agent"),
            model: model(&info),
            is_compaction: info.get("summary").is_true(),
            wants_more: info.text("finish") == "tool-calls",
            failure: failure(&info.get("error")),
        }),
        "message.part.delta" => HostReport::Delta { part: data.text("partID"), text: data.text("delta") },
        "message.part.updated" => part_signal(&data.get("part"))?,
        _ => return None,
    };
    Some((data.get("sessionID").string()?.into(), signal))
}

fn part_signal(part: &Js) -> Option<HostReport> {
    Some(match part.text("type").as_str() {
        "step-start" => HostReport::Streaming,
        "step-finish" => HostReport::Spent(usage(part)),
        "text" => {
            let whole = (!part.get("time").get("end").is_absent()).then(|| part.text("text"));
            HostReport::Text { message: part.text("messageID"), part: part.text("id"), whole }
        }
        "tool" => {
            let status = part.get("state").text("status");
            HostReport::Tool {
                call: tool_use(part),
                has_input: status != "pending",
                has_ended: status == "completed" || status == "error",
            }
        }
        _ => return None,
    })
}
