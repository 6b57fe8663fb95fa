//! OpenCode 1 has no registries: a plugin adds commands and agents to the loaded configuration.

use serde_json::json;

use super::names;
use crate::commands::catalog::CommandName;
use crate::host::AgentDefinition;
use crate::sys::js::Js;
use crate::sys::path;

/// Expands to nothing. With `$ARGUMENTS`, or with no placeholder, the host would put the arguments
/// in the template and run any `` !`…` `` in them before a plugin is asked.
const EMPTY_TEMPLATE: &str = "$9999";

pub fn has_plannotator(config: &Js) -> bool {
    config.get("plugin").items().unwrap_or_default().iter().any(|entry| {
        let package = entry.string().unwrap_or_else(|| entry.text("0"));
        package.contains("@plannotator/") || path::file_name(&package).starts_with("plannotator")
    })
}

/// Returns the commands that are now ours. As on OpenCode 2, a stub's name is taken back, and a
/// user's own command of any other name is left alone.
pub fn add_commands(config: &Js, mut commands: Vec<CommandName>) -> Vec<CommandName> {
    let defined = section(config, "command");
    commands.retain(|command| command.has_stub || defined.get(command.name).is_absent());
    for command in &commands {
        defined.set(command.name, json!({ "description": command.description, "template": EMPTY_TEMPLATE }));
    }
    commands
}

pub fn add_agents(config: &Js, agents: &[AgentDefinition]) {
    let defined = section(config, "agent");
    for agent in agents {
        // Built key by key, since the last rule that matches wins.
        let permission = Js::object(&[]);
        for rule in &agent.permissions {
            section(&permission, names::theirs(&rule.action)).set(&rule.resource, Js::of(&rule.effect));
        }
        let definition = Js::from(json!({
            "description": agent.description, "prompt": agent.system, "mode": agent.mode, "hidden": agent.hidden,
        }));
        definition.set("permission", permission);
        let users_own = defined.get(agent.id);
        users_own.keys().iter().for_each(|key| definition.set(key, users_own.get(key)));
        defined.set(agent.id, definition);
    }
}

fn section(parent: &Js, key: &str) -> Js {
    if parent.get(key).is_absent() {
        parent.set(key, Js::object(&[]));
    }
    parent.get(key)
}
