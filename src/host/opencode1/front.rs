//! Start-up on OpenCode 1: the hooks object, which forwards the host's calls to the engine.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::json;

use super::config;
use crate::Result;
use crate::commands::catalog::CommandName;
use crate::host::{Manifest, relay};
use crate::options::Options;
use crate::sys::js::{Js, args};
use crate::sys::log;

struct HookTable {
    engine: Js,
    options: Options,
    manifest: Manifest,
    /// The host reads this after the `config` hook, and the engine on each request.
    tools: Js,
    commands: RefCell<Vec<CommandName>>,
    /// The command and the host's input, from `command.execute.before` until its `chat.message`.
    intercepted: RefCell<Vec<(&'static str, Js)>>,
}

/// `engine` is the loader's `(call, input, detail) => promise`; `shared` is filled for the engine.
pub fn hooks(options: Options, manifest: Manifest, engine: Js, shared: &Js) -> Js {
    let tools = Js::object(&[]);
    shared.set("tools", &tools);
    let hooks = Js::object(&[("tool", tools.clone())]);
    let front = Rc::new(HookTable {
        engine,
        options,
        manifest,
        tools,
        commands: RefCell::default(),
        intercepted: RefCell::default(),
    });
    front.add_tools();
    let on = |name: &str, hook: fn(Rc<HookTable>, Js, Js) -> Js| {
        let front = front.clone();
        hooks.set(name, Js::function(move |[input, output, _]| hook(front.clone(), input, output)));
    };
    on("config", |front, config, _| front.configure(&config));
    on("tool.definition", |front, input, output| front.define_tool(&input, &output));
    on("command.execute.before", |front, input, output| front.intercept(input, &output));
    on("chat.message", |front, input, output| Js::promise(front.admit(input, output)));
    on("experimental.chat.messages.transform", |front, input, output| Js::promise(front.run("request", input, output)));
    on("experimental.chat.system.transform", |front, input, output| Js::promise(front.run("system", input, output)));
    on("tool.execute.before", |front, input, output| Js::promise(front.run("execute.before", input, output)));
    on("event", |front, input, _| front.forward_event(input.get("event")));
    hooks
}

impl HookTable {
    fn add_tools(&self) {
        for tool in &self.manifest.tools {
            let definition = Js::object(&[
                ("description", tool.description.into()),
                ("args", parse_json(tool.input_schema).get("properties")),
                ("execute", relay::forward(&self.engine, format!("tool:{}", tool.name))),
            ]);
            self.tools.set(tool.name, definition);
        }
    }

    /// From `args` alone, the host would tell the model that every property is required.
    fn define_tool(&self, input: &Js, output: &Js) -> Js {
        let (name, description) = (input.text("toolID"), output.text("description"));
        if let Some(tool) = self.manifest.tools.iter().find(|tool| tool.name == name && tool.description == description)
        {
            output.set("jsonSchema", parse_json(tool.input_schema));
        }
        Js::UNDEFINED
    }

    fn configure(&self, config: &Js) -> Js {
        let mut commands = self.options.enabled_commands();
        if config::has_plannotator(config) {
            commands.retain(|command| !command.is_plannotators());
            let theirs = self.manifest.tools.iter().filter(|tool| tool.yields_to_plannotator);
            theirs.for_each(|tool| self.tools.delete(tool.name));
        }
        self.commands.replace(config::add_commands(config, commands));
        config::add_agents(config, &self.manifest.agents);
        Js::UNDEFINED
    }

    /// The command runs a moment later, in [`Self::admit`]: only by then has the host recorded
    /// which agent and model the user typed it under.
    fn intercept(&self, input: Js, output: &Js) -> Js {
        let name = input.text("command");
        if let Some(command) = self.commands.borrow().iter().find(|command| command.name == name) {
            // In place: the host goes on with the array that it handed us.
            output.get("parts").set("length", 0);
            self.intercepted.borrow_mut().push((command.runs, input));
        }
        Js::UNDEFINED
    }

    async fn admit(self: Rc<Self>, input: Js, output: Js) -> Result<Js> {
        let Some((name, command)) = self.take_intercepted(&input, &output) else {
            return self.run("prompt", input, output).await;
        };
        self.engine.invoke(args![format!("command:{name}"), command])?.settle().await?;
        Js::global("Promise").call("reject", args![no_content()])
    }

    fn take_intercepted(&self, input: &Js, output: &Js) -> Option<(&'static str, Js)> {
        let is_emptied = output.get("parts").items()?.iter().all(|part| part.get("synthetic").is_true());
        let mut intercepted = self.intercepted.borrow_mut();
        let session = input.text("sessionID");
        let index = intercepted.iter().rposition(|(_, command)| is_emptied && command.text("sessionID") == session)?;
        Some(intercepted.remove(index))
    }

    async fn run(self: Rc<Self>, name: &'static str, input: Js, output: Js) -> Result<Js> {
        relay::hook(&self.engine, args![name, input, output], Some(relay::HOOK_TIMEOUT_MS), &log::warn_unmasked).await
    }

    fn forward_event(&self, event: Js) -> Js {
        if ["session.", "message.", "permission."].iter().any(|domain| event.text("type").starts_with(domain)) {
            // A crash has been reported to those that were waiting; the next event starts a new engine.
            let ignore = Js::global("Boolean");
            let _ = self.engine.invoke(args!["event", event]).and_then(|handled| handled.call("catch", args![ignore]));
        }
        Js::UNDEFINED
    }
}

fn parse_json(text: &str) -> Js {
    Js::global("JSON").call("parse", args![text]).unwrap_or(Js::UNDEFINED)
}

/// Even an emptied message would be stored and answered by the model; only a throw prevents that.
/// The host's server sends a thrown response as it is, so the client sees a success.
fn no_content() -> Js {
    const RESPONSE: &str = "~effect/http/HttpServerResponse";
    Js::from(json!({
        RESPONSE: RESPONSE, "~effect/ErrorReporter/ignore": true, "message": "signoff has run the command.",
        "status": 204, "headers": {}, "cookies": { "cookies": {} }, "body": { "_tag": "Empty" },
    }))
}
