//! A session's environment, which is that of the terminal that the user has it open in.
//!
//! One background service runs the plugins for all terminals, so the process has only the first one's. No method gives
//! a session's, but the host passes it to a hook before it starts a shell. So we call the host's own shell tool with a
//! marked comment, and our hook takes the environment and stops the call. Nothing is run.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::json;

use super::read;
use crate::Error;
use crate::model::SessionId;
use crate::sys::env::Environment;
use crate::sys::js::{Js, args};
use crate::sys::{log, time};

const MARK: &str = "# signoff reads the environment ";
/// The object in which the hook leaves each environment, under its call's number.
const ANSWERS: &str = "environments";
const TIMEOUT_MS: u64 = 2000;
/// The host adds this for the agent's shell.
const AGENTS_OWN: &str = "OPENCODE_TERMINAL";

/// At start-up. `shared` is then passed to [`EnvironmentProbe::new`] in the engine.
pub async fn register_hook(ctx: &Js, shared: &Js) {
    let answers = Js::object(&[]);
    let left_in = answers.clone();
    let hook = Js::function(move |[input, ..]| {
        let command = input.text("command");
        // Another plugin's hook may have put something around the command.
        let number = command.split_once(MARK).and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
        let Some(number) = number.filter(|number| left_in.get(number).is_true()) else { return Js::UNDEFINED };
        left_in.set(number, input.get("env"));
        Js::promise(async { Err(Error::new("signoff has read the environment.")) })
    });
    if ctx.get("shell").call_async("hook", args!["create.before", hook]).await.is_ok() {
        shared.set(ANSWERS, answers);
    }
}

pub struct EnvironmentProbe {
    ctx: Js,
    shared: Js,
    calls: Cell<u64>,
    /// The shell tool has run a call without our hook, so it is not the host's own, and is left alone.
    is_unusable: Cell<bool>,
}

impl EnvironmentProbe {
    pub fn new(ctx: Js, shared: Js) -> Self {
        // Not from 0, as a call of an engine that crashed may still be on its way.
        Self { ctx, shared, calls: Cell::new(time::now_ms()), is_unusable: Cell::new(false) }
    }

    pub async fn read(&self, session: &SessionId) -> Option<Environment> {
        let answers =
            Some(self.shared.get(ANSWERS)).filter(|answers| !answers.is_absent() && !self.is_unusable.get())?;
        let tools = read::list(&self.ctx, "tool").await.ok()?;
        let shell = tools.iter().find(|tool| read::name(tool).as_deref() == Some("shell"))?;

        let number = self.calls.replace(self.calls.get() + 1).to_string();
        let abort = Js::global("AbortController").construct(&[]).ok()?;
        let context = Js::from(
            json!({ "sessionID": session, "agent": "build", "messageID": "msg_signoff", "id": "call_signoff" }),
        );
        context.set("signal", abort.get("signal"));
        context.set("progress", Js::global("Promise").bind("resolve", &[]));
        answers.set(&number, true);
        let input = json!({ "command": format!("{MARK}{number}") });
        let ended = time::timeout(TIMEOUT_MS, shell.call_async("execute", args![input, context])).await;
        let _ = abort.call("abort", &[]);

        let variables = answers.get(&number);
        answers.delete(&number);
        let value = |name: String| variables.get(&name).string().map(|value| (name, value));
        let mut variables: BTreeMap<String, String> = variables.keys().into_iter().filter_map(value).collect();
        if variables.is_empty() {
            log::debug!("{session}: its environment could not be read, so the process's is used");
            self.is_unusable.set(matches!(ended, Some(Ok(_))));
            return None;
        }
        variables.remove(AGENTS_OWN);
        Some(variables.into())
    }
}
